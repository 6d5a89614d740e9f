// Puts the data into the page, whose scripts in page/ draw everything from it.
//
// The data is one JSON object: `report` is what `--json` gives, `kernels` has more for each of its kernels, `codes` has
// the IR and the output of each input, and `sources` the text of the files that they name.

#include "report/page.h"

#include <absl/container/flat_hash_map.h>

#include <nlohmann/json.hpp>

#include "ir/print.h"
#include "report/occupancy.h"
#include "report/page_template.h"
#include "report/pressure.h"
#include "report/source_text.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

using Json = nlohmann::json;

/// Three numbers for each location: its file, its line and its `inlined_at`.
class Places {
 public:
  explicit Places(std::vector<uint8_t>& is_file_named) : is_file_named_(is_file_named) {}

  void add(Location location) {
    if (location.file >= is_file_named_.size()) location = {};
    if (location.line != 0) is_file_named_[location.file] = 1;
    numbers_.insert(numbers_.end(), {location.file, location.line, location.inlined_at});
  }
  [[nodiscard]] const std::vector<uint32_t>& numbers() const { return numbers_; }

 private:
  std::vector<uint8_t>& is_file_named_;
  std::vector<uint32_t> numbers_;
};

Json describe_block(const Block& block, size_t row, const BlockDepth& depth, bool is_divergent) {
  std::vector<uint32_t> successors;
  for (const Edge& edge : block.terminator.edges()) successors.push_back(edge.target.index);
  return {{"row", row},           {"instructions", block.body.size() + 1}, {"successors", successors},
          {"loops", depth.loops}, {"divergent", depth.divergent},          {"splits", is_divergent}};
}

/// `places` and `pressure` follow the rows of the text: the signature, the slots, then each block's label, body and
/// terminator, and the closing brace.
Json describe_function(const Study& study, const Chip& chip, std::vector<uint8_t>& is_file_named) {
  const Function& function = study.function;
  const auto live = pressure_at_instructions(study, chip);
  Places places(is_file_named);
  std::vector<Json> pressure;
  auto add_row = [&](Location location, Json registers = {}) {
    places.add(location);
    pressure.push_back(std::move(registers));
  };

  add_row(function.signature.location);
  for (size_t slot = 0; slot < function.slots.size(); ++slot) add_row({});
  Json blocks = Json::array();
  for (const BlockId id : function.blocks.ids()) {
    const Block& block = function.blocks[id];
    blocks.push_back(
        describe_block(block, pressure.size(), study.depths[id], study.divergence.has_divergent_branch(id)));
    add_row({});
    for (const Value value : block.body) add_row(function.location(value), live[value]);
    add_row(block.terminator.location);
  }
  add_row({});

  const bool is_stub = study.is_stub();
  Places call_sites(is_file_named);
  for (const Location site : function.call_sites) call_sites.add(site);
  return {{"name", function.signature.name},
          {"text", print(study.module, function)},
          {"places", places.numbers()},
          {"call_sites", call_sites.numbers()},
          {"is_stub", is_stub},
          {"pressure", std::move(pressure)},
          {"blocks", std::move(blocks)}};
}

/// Pairs of an amount and the warps that are resident with it, or with anything down to the next pair's.
template <typename Amount>
Json occupancy_steps(const Chip& chip, OccupancyNeeds needs, Amount OccupancyNeeds::* amount, Amount most,
                     Amount OccupancyStep::* saving, OccupancyLimit limit) {
  Json steps = Json::array();
  for (needs.*amount = most;;) {
    const Occupancy occupancy = occupancy_of(chip, needs);
    steps.push_back({needs.*amount, occupancy.warps});
    if (occupancy.limit != limit) return steps;
    needs.*amount -= (*occupancy.next_step).*saving;
  }
}

Json occupancy_curves(const Chip& chip, const OccupancyNeeds& needs) {
  Json threads = Json::array();
  for (uint32_t count = chip.threads_per_block; count != 0; count -= chip.waves.wave_size) {
    threads.push_back({count, occupancy_of(chip, {needs.registers, needs.shared_bytes, count}).warps});
  }
  return {{"registers", occupancy_steps(chip, needs, &OccupancyNeeds::registers, chip.registers_per_thread,
                                        &OccupancyStep::registers_to_save, OccupancyLimit::registers)},
          {"shared_bytes", occupancy_steps(chip, needs, &OccupancyNeeds::shared_bytes, uint64_t{chip.shared_bytes},
                                           &OccupancyStep::shared_bytes_to_save, OccupancyLimit::shared_memory)},
          {"threads", std::move(threads)}};
}

class PageData {
 public:
  explicit PageData(const Report& report) : report_(report) {}

  Json build() && {
    Json kernels = Json::array();
    for (const KernelReport& kernel : report_.kernels) kernels.push_back(describe_kernel(kernel));
    Json codes = Json::array();
    for (Code& code : codes_) codes.push_back(finish(code));
    return {{"report", Json::parse(format_json(report_))},
            {"kernels", std::move(kernels)},
            {"codes", std::move(codes)},
            {"sources", std::move(sources_)}};
  }

 private:
  struct Code {
    const KernelReport* first_kernel;
    std::vector<Json> functions;  ///< By id. Null for those that no kernel reaches.
    std::vector<uint8_t> is_file_named;
  };

  Json describe_kernel(const KernelReport& kernel) {
    const OccupancyNeeds needs = occupancy_needs(kernel, report_.launch.value_or(LaunchQuestion()));
    Json json = {
        {"needs", {{"registers", needs.registers}, {"shared_bytes", needs.shared_bytes}, {"threads", needs.threads}}},
        {"curves", occupancy_curves(*kernel.target, needs)}};
    if (!kernel.code || !kernel.function) return json;

    const Module& module = kernel.code->module;
    const auto [entry, is_new] = code_numbers_.try_emplace(kernel.code.get(), codes_.size());
    if (is_new) {
      codes_.push_back(
          {&kernel, std::vector<Json>(module.functions.size()), std::vector<uint8_t>(module.files.size())});
    }
    Code& code = codes_[entry->second];
    std::vector<uint32_t> shown;
    for (const Study& study : study_kernel(module, kernel.function)) {
      shown.push_back(study.id.index);
      Json& described = code.functions[study.id.index];
      if (described.is_null()) described = describe_function(study, *kernel.target, code.is_file_named);
    }
    json["code"] = entry->second;
    json["functions"] = shown;
    return json;
  }

  Json finish(Code& code) {
    const AnalysedCode& analysed = *code.first_kernel->code;
    const bool is_as_is = !analysed.input;
    Json files = Json::array();
    for (size_t index = 0; index < code.is_file_named.size(); ++index) {
      const std::string& path = analysed.module.files[index];
      Json file = {{"path", path}};
      if (code.is_file_named[index] != 0 && index != 0) {
        file["source"] = source_at(path, code.first_kernel->file);
      } else if (code.is_file_named[index] != 0 && !is_as_is) {
        file["source"] = add_source(path, *analysed.input);
      }
      files.push_back(std::move(file));
    }
    return {{"output", analysed.output},
            {"is_as_is", is_as_is},
            {"files", std::move(files)},
            {"functions", std::move(code.functions)}};
  }

  /// Its number among the sources, or null if it is not to be had.
  Json source_at(const std::string& path, const std::string& input) {
    const std::optional<std::string> found = find_source_file(path, input);
    if (!found) return {};
    const auto [entry, is_new] = source_numbers_.try_emplace(*found);
    if (is_new) {
      if (const auto text = read_source_text(*found)) entry->second = add_source(*found, *text);
    }
    return entry->second;
  }

  Json add_source(const std::string& path, const std::string& text) {
    sources_.push_back({{"path", path}, {"text", as_utf8(text)}});
    return sources_.size() - 1;
  }

  const Report& report_;
  std::vector<Code> codes_;
  absl::flat_hash_map<const AnalysedCode*, size_t> code_numbers_;
  Json sources_ = Json::array();
  absl::flat_hash_map<std::string, Json> source_numbers_;
};

}  // namespace

std::string format_html(const Report& report) {
  // Neither a path nor a source need be valid UTF-8.
  const std::string data = PageData(report).build().dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string page(page_before_data());
  // Only `<` can end a script element or start a comment in it, and JSON has it only in strings.
  for (const char character : data) {
    if (character == '<') {
      page += "\\u003c";
    } else {
      page += character;
    }
  }
  return page.append(page_after_data());
}

}  // namespace heddle

#include "report/study.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/own_position.h"
#include "report/names.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

/// The position of the edge that a branch takes when the magnitude of a float is huge, if that is what it tests.
std::optional<size_t> edge_for_huge_value(const Function& function, const Terminator& end) {
  constexpr double huge = 1e5;
  if (end.kind != Exit::branch || function.op(end.condition) != Op::fcmp) return {};
  const Instruction& test = function[end.condition];
  const bool is_mirrored = function.is_constant(test.words[0]);
  const Value magnitude = test.words[is_mirrored ? 1 : 0];
  const Value bound = test.words[is_mirrored ? 0 : 1];
  if (function.op(magnitude) != Op::fabs || !function.is_constant(bound) ||
      float_value(function.bits(bound), width_of(function.type(bound))) < huge) {
    return {};
  }
  return (test.immediate() & (is_mirrored ? outcome::greater : outcome::less)) != 0 ? 1 : 0;
}

bool fails(const Module& module, const Function& function, const Block& block) {
  const Exit exit = block.terminator.kind;
  return exit == Exit::trap || exit == Exit::unreachable || std::ranges::any_of(block.body, [&](Value value) {
           return function.op(value) == Op::call && module.callee(function[value]).name == "__assertfail";
         });
}

/// The blocks from which every path fails.
IdVector<BlockId, uint8_t> doomed_blocks(const Module& module, const Function& function) {
  IdVector<BlockId, uint8_t> is_doomed(function.blocks.size());
  for (size_t index = function.blocks.size(); index-- > 0;) {
    const Block& block = function.blocks[BlockId(index)];
    const auto edges = block.terminator.edges();
    const bool leads_to_failure =
        !edges.empty() && std::ranges::all_of(edges, [&](const Edge& edge) { return is_doomed[edge.target] != 0; });
    is_doomed[BlockId(index)] = leads_to_failure || fails(module, function, block) ? 1 : 0;
  }
  return is_doomed;
}

std::vector<FunctionId> functions_with_addresses(const Module& module) {
  std::vector<FunctionId> functions;
  for (const Variable& variable : module.variables) {
    for (const Relocation& relocation : variable.relocations) {
      if (relocation.function) functions.push_back(relocation.function);
    }
  }
  for (const Function& function : module.functions) {
    for (const Instruction& instruction : function.instructions()) {
      if (instruction.op == Op::function_address) functions.emplace_back(instruction.immediate());
    }
  }
  return functions;
}

class Reach {
 public:
  Reach(const Module& module, FunctionId kernel) : module_(module), indices_(module.functions.size(), unreached) {
    indices_[kernel] = 0;
    studies_.emplace_back(module, kernel, nullptr, FirstCall());
  }

  Studies follow_calls() && {
    for (size_t caller = 0; caller < studies_.size(); ++caller) {
      for (const Block& block : studies_[caller].function.blocks) {
        for (const Value instruction : block.body) follow(caller, instruction);
      }
    }
    return std::move(studies_);
  }

 private:
  static constexpr size_t unreached = SIZE_MAX;

  void follow(size_t caller, Value call) {
    const Instruction& instruction = studies_[caller].function[call];
    if (instruction.op == Op::call) add(caller, call, FunctionId(instruction.immediate()));
    if (instruction.op != Op::call_indirect) return;
    if (!pointed_at_) pointed_at_ = functions_with_addresses(module_);
    for (const FunctionId callee : *pointed_at_) {
      if (pass_alike(module_.functions[callee].signature, module_.callee(instruction))) add(caller, call, callee);
    }
  }

  void add(size_t caller, Value call, FunctionId callee) {
    if (module_.functions[callee].blocks.empty()) return;
    if (indices_[callee] == unreached) {
      indices_[callee] = studies_.size();
      studies_.emplace_back(module_, callee, &studies_[caller], FirstCall{caller, call});
    }
    studies_[caller].callees.emplace_back(call, indices_[callee]);
  }

  const Module& module_;
  IdVector<FunctionId, size_t> indices_;
  std::optional<std::vector<FunctionId>> pointed_at_;
  Studies studies_;
};

/// Clang's OpenCL kernels do. In other languages a kernel's one call is the user's own.
bool only_calls_its_body(const Module& module, const Function& function) {
  const auto is_outermost = [](const Location& site) { return site.inlined_at == 0; };
  if (!function.signature.is_kernel || std::ranges::count_if(function.call_sites, is_outermost) != 1 ||
      std::ranges::none_of(module.files, [](const std::string& file) { return has_extension(file, ".cl"); })) {
    return false;
  }
  const Location call = *std::ranges::find_if(function.call_sites, is_outermost);
  const auto is_own_store = [&](Value value) {
    const Location place = function.location(value);
    return function.op(value) == Op::store && is_outermost(place) && place.file == call.file && place.line > call.line;
  };
  return std::ranges::none_of(function.blocks,
                              [&](const Block& block) { return std::ranges::any_of(block.body, is_own_store); });
}

}  // namespace

Study::Study(const Module& whole, FunctionId studied, const Study* caller, const FirstCall& first)
    : module(whole),
      id(studied),
      function(whole.functions[studied]),
      first_call(first),
      predecessors(predecessors_of(function)),
      homes(defining_blocks(function)),
      divergence(function),
      depths(block_depths(function, divergence)),
      frequencies_(function.blocks.size()),
      block_locations_(function.blocks.size()) {
  find_frequencies(caller != nullptr ? caller->frequency(first.call) : 1);
  find_block_locations();
  if (caller == nullptr) return;
  const bool lacks_lines =
      caller->has_source_lines_ ? !has_source_lines_ : start().line == 0 && caller->start().line != 0;
  if (lacks_lines || caller->is_built_in()) built_in_call_ = caller->position(first.call);
}

void Study::find_frequencies(double calls) {
  const auto is_doomed = doomed_blocks(module, function);
  const auto is_taken = [&](EdgeId edge) {
    return frequencies_[edge.source] != 0 &&
           edge_for_huge_value(function, function.blocks[edge.source].terminator) != edge.position;
  };
  for (const BlockId block : function.blocks.ids()) {
    const bool is_common = block == entry_block || (std::ranges::any_of(predecessors[block], is_taken) &&
                                                    is_doomed[block] == is_doomed[entry_block]);
    if (is_common) frequencies_[block] = calls * depths[block].frequency();
  }
}

void Study::find_block_locations() {
  const auto is_elsewhere = [&](Value value) { return outermost(function.location(value)).file != 0; };
  const auto has_lines = [&](const Block& block) { return std::ranges::any_of(block.body, is_elsewhere); };
  has_source_lines_ = function.signature.location.file == 0 && std::ranges::any_of(function.blocks, has_lines);
  is_stub_ = only_calls_its_body(module, function);
  Location next;
  for (size_t index = function.blocks.size(); index-- > 0;) {
    const Block& block = function.blocks[BlockId(index)];
    if (own_frame(block.terminator.location).line != 0) next = block.terminator.location;
    const auto first =
        std::ranges::find_if(block.body, [&](Value value) { return own_frame(function.location(value)).line != 0; });
    if (first != block.body.end()) next = function.location(*first);
    block_locations_[BlockId(index)] = next;
  }
}

Location Study::outermost(Location location) const {
  while (location.inlined_at != 0) location = function.call_sites[location.inlined_at - 1];
  return location;
}

/// Its line is 0 if there is none.
Location Study::own_frame(Location location) const {
  const uint16_t outer_file = outermost(location).file;
  for (;; location = function.call_sites[location.inlined_at - 1]) {
    const bool is_foreign = location.file == 0
                                ? has_source_lines_
                                : location.file != outer_file && is_library_file(module.files[location.file]);
    if (location.line != 0 && !is_foreign) return location;
    if (location.inlined_at == 0) return {};
  }
}

SourcePosition Study::placed(Location location, BlockId block) const {
  if (built_in_call_) return *built_in_call_;
  Location frame = own_frame(location);
  if (frame.line == 0 && block) frame = own_frame(block_locations_[block]);
  if (frame.line == 0) frame = own_frame(block_locations_[entry_block]);
  if (frame.line == 0) frame = function.signature.location;
  return {.file = frame.file < module.files.size() ? module.files[frame.file] : "",
          .line = frame.line,
          .column = frame.column};
}

SourcePosition Study::branch_position(BlockId block) const {
  const Terminator& end = function.blocks[block].terminator;
  return placed(own_frame(end.location).line != 0 ? end.location : function.location(end.condition), block);
}

SourcePosition Study::start() const { return placed(function.signature.location, entry_block); }

Finding Study::finding_at(FindingKind kind, Value instruction) const {
  Finding finding = {.kind = kind, .position = position(instruction)};
  Location site = function.location(instruction);
  while (site.inlined_at != 0 && (!is_stub_ || function.call_sites[site.inlined_at - 1].inlined_at != 0)) {
    site = function.call_sites[site.inlined_at - 1];
  }
  const SourcePosition call = placed(site, homes[instruction]);
  if (call.line != finding.position.line || call.file != finding.position.file) {
    finding.related.push_back({call, "inlined here"});
  }
  return finding;
}

Studies study_kernel(const Module& module, FunctionId kernel) { return Reach(module, kernel).follow_calls(); }

const Parameter& parameter_of(const Function& function, Value parameter) {
  const ValueList& values = function.blocks[entry_block].parameters;
  size_t position = std::ranges::find(values, parameter) - values.begin();
  const Parameter* declared = function.signature.parameters.data();
  for (; position >= declared->value_count(); ++declared) position -= declared->value_count();
  return *declared;
}

std::string source_name(std::string_view name) {
  if (name.find("_param_") != std::string_view::npos) return "";
  if (name.starts_with("_Z")) {
    const std::string whole = readable_name(name);
    return whole.substr(whole.rfind(':') + 1);
  }
  // Clang calls a function's constants `__const.function.name`, and LLVM's passes add suffixes after a dot.
  if (name.starts_with("__const.")) name.remove_prefix(name.rfind('.') + 1);
  name = name.substr(0, name.find('.'));
  constexpr auto temporaries =
      std::to_array<std::string_view>({"agg", "ref", "coerce", "retval", "newstruct", "byval-temp"});
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool is_made_up = stem.empty() || stem.starts_with('_') || stem.starts_with('$') || stem == "param" ||
                          stem == "func_retval" || std::ranges::find(temporaries, stem) != temporaries.end();
  return is_made_up ? "" : std::string(name);
}

std::string function_name(const Function& function) {
  const auto without = [](std::string_view text, std::string_view end) {
    return text.substr(0, text.size() - (text.ends_with(end) ? end.size() : 0));
  };
  // The LLVM reader adds that to a function whose address is taken.
  const std::string whole = readable_name(without(function.signature.name, "_by_pointer"));
  const std::string_view name = without_parameters(without(whole, " const"));
  // nvcc puts static functions in a namespace of its own.
  const size_t scope = name.starts_with("_INTERNAL_") ? name.find("::") : std::string_view::npos;
  return std::string(scope == std::string_view::npos ? name : name.substr(scope + 2));
}

std::string place_from(const SourcePosition& place, const SourcePosition& finding) {
  if (place.line == 0) return "an unknown line";
  if (place.file == finding.file) return fmt::format("line {}", place.line);
  return fmt::format("{}:{}", place.file.substr(place.file.rfind('/') + 1), place.line);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

}  // namespace heddle

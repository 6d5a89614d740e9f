// The section `.nv.info` has attributes of every function, and `.nv.info.NAME` more of one. NVIDIA does not document
// them; the tests compare what is read here with what ptxas and nvlink print.
//
// No attribute has the bytes that are spilt. But one lists the instructions that spill, and each says how wide it is.

#include "report/cubin.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "binary/bytes.h"
#include "binary/elf_file.h"
#include "report/finished_module.h"

namespace heddle {
namespace {

using binary::record_at;
using Pair = std::array<uint32_t, 2>;

constexpr std::string_view an_attribute = "an attribute of a kernel";
constexpr size_t nowhere = std::string_view::npos;

enum class AttributeKind : uint8_t {
  none = 0x00,
  largest_block = 0x05,
  required_block = 0x10,
  frame_bytes = 0x11,
  stack_bytes = 0x12,  ///< With the frames of callees. Only linked code has it.
  registers = 0x2f,
  annotations = 0x55,
};

struct Attribute {
  AttributeKind kind;
  std::string_view value;
};

/// Leaves out those whose value fits in their header.
std::vector<Attribute> attributes_in(std::string_view section) {
  struct Header {
    uint8_t format;
    AttributeKind kind;
    uint16_t size;
  };
  constexpr uint8_t sized_format = 4;
  std::vector<Attribute> attributes;
  for (uint64_t offset = 0; offset < section.size();) {
    const auto header = record_at<Header>(section, offset, an_attribute);
    offset += sizeof header;
    if (header.format != sized_format) continue;
    attributes.push_back({header.kind, binary::slice(section, offset, header.size, an_attribute)});
    offset += header.size;
  }
  return attributes;
}

struct Spills {
  uint64_t stored = 0;
  uint64_t loaded = 0;
  bool are_known = true;
};

/// An annotation is a kind and the offset of an instruction, which has 128 bits from sm_70 on.
void count_spills(std::string_view annotations, std::string_view code, Spills& spills) {
  constexpr uint32_t spill_annotation = 1;
  constexpr uint64_t opcode_mask = 0x1ff;
  constexpr uint64_t local_load = 0x183;
  constexpr uint64_t local_store = 0x187;
  constexpr std::array<uint8_t, 8> widths = {1, 1, 2, 2, 4, 8, 16, 16};
  for (uint64_t offset = 0; offset < annotations.size() && spills.are_known; offset += sizeof(Pair)) {
    const auto [kind, position] = record_at<Pair>(annotations, offset, an_attribute);
    spills.are_known = kind == spill_annotation;
    if (!spills.are_known) return;
    const auto [low, high] = record_at<std::array<uint64_t, 2>>(code, position, "a kernel's code");
    const uint64_t opcode = low & opcode_mask;
    spills.are_known = opcode == local_load || opcode == local_store;
    (opcode == local_load ? spills.loaded : spills.stored) += widths[high >> 9 & 7];
  }
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t start = text.find_first_not_of(' '); start != nowhere;) {
    const size_t end = text.find(' ', start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(' ', end);
  }
  return words;
}

/// How ptxas was run. Cubins say so from CUDA 13 on.
struct Assembler {
  std::string version;
  std::string target;
  std::vector<std::string> flags;  ///< A linked cubin may have been made in several ways.

  void read_note(std::string_view note) {
    constexpr std::string_view what = "a note on the assembler";
    struct Header {
      uint32_t format, file, tool, version, build, options;
    };
    const auto header = record_at<Header>(note, 0, what);
    auto text = [&](uint32_t offset) { return binary::string_at(note.substr(sizeof header), offset, what); };
    if (text(header.tool) != "ptxas") return;
    const std::string_view release = text(header.version);
    if (const size_t at = release.find(", V"); at != nowhere) version = release.substr(at + 3);
    read_options(words_of(text(header.options)));
  }

  void read_options(const std::vector<std::string_view>& words) {
    std::vector<std::string_view> kept;
    for (size_t index = 0; index < words.size(); ++index) {
      const std::string_view word = words[index];
      if ((word == "-arch" || word == "-m") && index + 1 < words.size()) {
        if (word == "-arch") target = words[index + 1];
        ++index;
      } else if (word != "-v") {
        kept.push_back(word);
      }
    }
    std::string joined = fmt::to_string(fmt::join(kept, " "));
    if (std::ranges::find(flags, joined) == flags.end()) flags.push_back(std::move(joined));
  }

  [[nodiscard]] bool marks_spills() const {
    constexpr uint32_t first_that_is_tested = 13;
    uint32_t major = 0;
    std::from_chars(version.data(), version.data() + version.size(), major);
    return major >= first_that_is_tested;
  }
};

class CubinReader {
 public:
  explicit CubinReader(std::string_view bytes) : elf_(bytes), symbols_(elf_.symbols()), functions_(symbols_.size()) {
    constexpr uint32_t tool_note = 2000;
    if (elf_.header().e_machine != EM_CUDA) binary::fail_as_damaged("a cubin", "is for another machine");
    for (const binary::Section& section : elf_.sections()) sections_.emplace(section.name, &section);
    for (const binary::Note& note : elf_.notes()) {
      if (note.owner == "NVIDIA Corp" && note.type == tool_note) assembler_.read_note(note.contents);
    }
    std::ranges::sort(assembler_.flags);
    read_figures();
    read_calls();
  }

  [[nodiscard]] FinishedModule read() const {
    constexpr uint8_t entry_point = 0x10;
    FinishedModule module = {.target = target()};
    for (uint32_t index = 0; index < symbols_.size(); ++index) {
      const Elf64_Sym& entry = symbols_[index].entry;
      const bool is_function = ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF;
      if (is_function && (entry.st_other & entry_point) != 0) module.kernels.push_back(kernel(index));
    }
    return module;
  }

 private:
  struct FunctionFigures {
    std::optional<uint32_t> registers;
    uint32_t stack_bytes = 0;
    std::vector<uint32_t> callees;
  };

  [[nodiscard]] const binary::Section* section(std::string_view prefix, std::string_view name = "") const {
    const auto found = sections_.find(std::string(prefix).append(name));
    return found != sections_.end() ? found->second : nullptr;
  }

  [[nodiscard]] std::string_view contents(std::string_view prefix, std::string_view name = "") const {
    const binary::Section* found = section(prefix, name);
    return found != nullptr ? elf_.contents(*found) : "";
  }

  [[nodiscard]] uint64_t size(std::string_view prefix, std::string_view name = "") const {
    const binary::Section* found = section(prefix, name);
    if (found != nullptr && found->header.sh_size > UINT32_MAX) binary::fail_as_damaged("a section", "is too large");
    return found != nullptr ? found->header.sh_size : 0;
  }

  [[nodiscard]] bool is_linked() const { return elf_.header().e_type != ET_REL; }
  [[nodiscard]] bool has_new_flags() const { return elf_.header().e_ident[EI_ABIVERSION] >= 8; }
  [[nodiscard]] uint32_t generation() const { return elf_.header().e_flags >> (has_new_flags() ? 8 : 0) & 0xff; }

  [[nodiscard]] std::string target() const {
    const std::string plain = fmt::format("sm_{}", generation());
    if (assembler_.target.starts_with(plain)) return assembler_.target;
    const uint32_t architecture_specific = has_new_flags() ? 0x8 : 0x800;
    return plain + ((elf_.header().e_flags & architecture_specific) != 0 ? "a" : "");
  }

  FunctionFigures& function(uint32_t symbol) {
    if (symbol >= functions_.size()) binary::fail_as_damaged(an_attribute, "is of no symbol");
    return functions_[symbol];
  }

  void read_figures() {
    constexpr uint32_t unbounded = UINT32_MAX;  // The stack of a kernel that recurses.
    for (const auto& [kind, value] : attributes_in(contents(".nv.info"))) {
      const bool is_stack = kind == AttributeKind::frame_bytes || kind == AttributeKind::stack_bytes;
      if (!is_stack && kind != AttributeKind::registers) continue;
      const auto [symbol, figure] = record_at<Pair>(value, 0, an_attribute);
      FunctionFigures& figures = function(symbol);
      if (!is_stack) figures.registers = figure;
      if (is_stack && figure != unbounded) figures.stack_bytes = std::max(figures.stack_bytes, figure);
    }
  }

  /// The graph starts with pairs of a caller and a callee. Pairs whose second is negative head its parts.
  void read_calls() {
    const std::string_view graph = contents(".nv.callgraph");
    for (uint64_t offset = sizeof(Pair); offset < graph.size(); offset += sizeof(Pair)) {
      const auto [caller, callee] = record_at<Pair>(graph, offset, "the call graph");
      if (callee >= functions_.size()) return;
      function(caller).callees.push_back(callee);
    }
  }

  [[nodiscard]] Spills spills_from(uint32_t kernel) const {
    Spills spills;
    std::vector<uint32_t> reached = {kernel};
    absl::flat_hash_set<uint32_t> seen = {kernel};
    for (size_t next = 0; next < reached.size(); ++next) {
      const std::string_view name = symbols_[reached[next]].name;
      for (const auto& [kind, value] : attributes_in(contents(".nv.info.", name))) {
        if (kind == AttributeKind::annotations) count_spills(value, contents(".text.", name), spills);
      }
      if (!is_linked()) break;
      for (const uint32_t callee : functions_[reached[next]].callees) {
        if (seen.insert(callee).second) reached.push_back(callee);
      }
    }
    if (spills.stored == 0 && !assembler_.marks_spills()) spills.are_known = functions_[kernel].stack_bytes == 0;
    return spills;
  }

  /// From sm_90 on, a linked kernel's section starts with what the system reserves, which ptxas does not count.
  [[nodiscard]] uint64_t shared_bytes(std::string_view name) const {
    constexpr uint64_t reserved = 1024;
    const uint64_t bytes = size(".nv.shared.", name);
    return is_linked() && generation() >= 90 && bytes >= reserved ? bytes - reserved : bytes;
  }

  [[nodiscard]] LaunchBounds bounds(std::string_view name) const {
    LaunchBounds bounds;
    for (const auto& [kind, value] : attributes_in(contents(".nv.info.", name))) {
      if (kind != AttributeKind::largest_block && kind != AttributeKind::required_block) continue;
      (kind == AttributeKind::largest_block ? bounds.largest_block : bounds.required_block) =
          record_at<std::array<uint32_t, 3>>(value, 0, an_attribute);
    }
    return bounds;
  }

  [[nodiscard]] FinishedKernel kernel(uint32_t index) const {
    const binary::Symbol& symbol = symbols_[index];
    const FunctionFigures& figures = functions_[index];
    const binary::Section* code = section(".text.", symbol.name);
    if (code == nullptr) binary::fail_as_damaged("a kernel", "has no code");
    // Old cubins have the count only in the header of the code's section.
    Resources resources = {.registers = figures.registers.value_or(code->header.sh_info >> 24),
                           .local_bytes = figures.stack_bytes,
                           .shared_bytes = shared_bytes(symbol.name),
                           .constant_bytes = size(".nv.constant3"),
                           .measured_by = assembler_.version.empty() ? "ptxas" : "ptxas " + assembler_.version,
                           .is_unlinked = !is_linked() && !figures.callees.empty()};
    if (resources.registers > UINT8_MAX) binary::fail_as_damaged("a kernel", "has too many registers");
    if (const Spills spills = spills_from(index); spills.are_known) {
      resources.spill_store_bytes = spills.stored;
      resources.spill_load_bytes = spills.loaded;
    }
    return {.report = {.name = std::string(symbol.name),
                       .resources = std::move(resources),
                       .bounds = bounds(symbol.name),
                       .ptxas_flags = fmt::to_string(fmt::join(assembler_.flags, "; "))},
            .is_private = ELF64_ST_BIND(symbol.entry.st_info) == STB_LOCAL};
  }

  binary::ElfFile elf_;
  std::vector<binary::Symbol> symbols_;
  std::vector<FunctionFigures> functions_;  ///< By symbol.
  absl::flat_hash_map<std::string_view, const binary::Section*> sections_;
  Assembler assembler_;
};

}  // namespace

FinishedModule read_cubin(std::string_view cubin) { return CubinReader(cubin).read(); }

uint64_t constant_bytes_of(std::string_view cubin) {
  if (!binary::is_elf(cubin)) return 0;
  const binary::ElfFile elf(cubin);
  const auto bank = std::ranges::find(elf.sections(), ".nv.constant3", &binary::Section::name);
  return bank != elf.sections().end() ? bank->header.sh_size : 0;
}

}  // namespace heddle

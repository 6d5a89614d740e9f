// Accesses that cost more than they need to: scattered over global memory, piled on a bank of shared memory, or
// generic.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/provenance.h"
#include "report/finders.h"

namespace heddle {
namespace {

constexpr int64_t sector_bytes = 32;
constexpr int64_t bank_count = 32;
constexpr int64_t bank_bytes = 4;

/// Where the active lanes access memory, relative to the first of them.
struct Pattern {
  std::array<int64_t, warp_size> offsets = {};
  LaneMask active = 0;

  friend bool operator==(const Pattern&, const Pattern&) = default;

  /// The distinct offsets of some lanes, in order.
  [[nodiscard]] std::vector<int64_t> sorted(LaneMask lanes) const {
    std::vector<int64_t> found;
    for (lanes &= active; lanes != 0; lanes &= lanes - 1) found.push_back(offsets[std::countr_zero(lanes)]);
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
  }

  /// The distance between neighbouring addresses, if it is always the same.
  [[nodiscard]] std::optional<int64_t> stride() const {
    const std::vector<int64_t> all = sorted(active);
    if (all.size() < 2) return {};
    const int64_t first = all[1] - all[0];
    const auto is_irregular = [&](int64_t a, int64_t b) { return b - a != first; };
    return std::ranges::adjacent_find(all, is_irregular) == all.end() ? std::optional(first) : std::nullopt;
  }
};

std::optional<Pattern> pattern_of(const Trial& trial, Value address, BlockId block) {
  constexpr unsigned address_bits = 48;
  const std::optional<LaneValues> addresses = trial.values(address, block);
  if (!addresses) return {};
  Pattern pattern = {.active = trial.active(block)};
  const uint64_t first = (*addresses)[std::countr_zero(pattern.active)];
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    if ((pattern.active >> lane & 1) != 0)
      pattern.offsets[lane] = sign_extend((*addresses)[lane] - first, address_bits);
  }
  return pattern;
}

/// If the base is aligned as well as it could be.
int64_t sectors_touched(const std::vector<int64_t>& offsets) {
  int64_t sectors = 0;
  int64_t end = INT64_MIN;
  for (const int64_t offset : offsets) {
    if (offset < end) continue;
    ++sectors;
    end = offset + sector_bytes;
  }
  return sectors;
}

/// The most words of one bank that are asked for at once. Wide accesses go a half or a quarter of the warp at a time.
int64_t conflict_ways(const Pattern& pattern, int64_t size) {
  const unsigned together = std::min<int64_t>(warp_size, bank_count * bank_bytes / size);
  int64_t ways = 0;
  for (unsigned first = 0; first < warp_size; first += together) {
    std::array<int64_t, bank_count> words = {};
    std::optional<int64_t> previous;
    for (const int64_t offset : pattern.sorted(low_mask(together) << first)) {
      const int64_t word = offset >> std::countr_zero<uint64_t>(bank_bytes);
      if (std::exchange(previous, word) != word) ways = std::max(ways, ++words[word & (bank_count - 1)]);
    }
  }
  return ways;
}

std::string_view noun_of(Op op) { return op == Op::load ? "load" : op == Op::store ? "store" : "atomic"; }

std::string spacing_of(const Pattern& pattern) {
  const std::optional<int64_t> stride = pattern.stride();
  return stride ? fmt::format("lanes have a stride of {} bytes", *stride) : "lanes are scattered";
}

class ScatterFinder {
 public:
  ScatterFinder(const Study& study, const Lanes& lanes, Findings& findings)
      : study_(study),
        function_(study.function),
        lanes_(lanes),
        findings_(findings),
        provenance_(study.module, function_) {}

  void examine(Value access, BlockId block) {
    const Value address = function_.operand(access, 0);
    const Space space = space_of(function_.type(address));
    if (space != Space::global && space != Space::generic && space != Space::shared) return;
    const std::optional<Pattern> first = pattern_of(lanes_.first, address, block);
    const std::optional<Pattern> second = pattern_of(lanes_.second, address, block);
    if (!first || !second) return;
    if (space != Space::shared) {
      examine_global(access, *first, *second);
    } else if (first == second) {
      examine_shared(access, *first);
    }
  }

 private:
  /// A stride that is a run-time count of bytes is usually the element's size, but one of elements is seldom 1.
  static bool is_run_time_count(const Pattern& pattern, int64_t size) {
    const std::optional<int64_t> stride = pattern.stride();
    return size > 1 && stride && *stride % size == 0 && *stride / size >= static_cast<int64_t>(least_made_up_value);
  }

  void examine_global(Value access, const Pattern& first, const Pattern& second) {
    constexpr int64_t least_sectors = 4;
    const int64_t size = access_size(function_, access);
    const std::vector<int64_t> offsets = first.sorted(first.active);
    const int64_t sectors = sectors_touched(offsets);
    const int64_t needed = (std::ssize(offsets) * size + sector_bytes - 1) / sector_bytes;
    const bool is_fixed = first == second;
    // A whole warp needs `size` sectors, so no more than that is only a matter of idle lanes.
    if (sectors < std::max(2 * needed, least_sectors) || sectors <= size) return;
    if (!is_fixed && !(is_run_time_count(first, size) && is_run_time_count(second, size))) return;

    Finding finding = start_finding(FindingKind::uncoalesced_access, access);
    const std::string spacing = is_fixed ? spacing_of(first) + ", so"
                                         : "lanes are a run-time number of elements apart. If that number is large,";
    finding.message =
        fmt::format("This {} is uncoalesced: {} a warp touches {} sectors of 32 bytes where {} would hold the data.",
                    subject(access, finding), spacing, sectors, needed);
    finding.advice =
        "Let neighbouring threads access neighbouring elements: put the thread's index in the innermost dimension, "
        "keep "
        "a structure of arrays, or pass the data through shared memory.";
    finding.cost = static_cast<double>(sectors - needed) * study_.frequency(access) * (is_fixed ? 1 : 0.5);
    findings_.push_back(std::move(finding));
  }

  void examine_shared(Value access, const Pattern& pattern) {
    const int64_t ways = conflict_ways(pattern, access_size(function_, access));
    if (ways < 2) return;
    Finding finding = start_finding(FindingKind::bank_conflict, access);
    finding.message =
        fmt::format("This {} has a {}-way bank conflict in shared memory: {}, so it takes {} passes instead of one.",
                    subject(access, finding), ways, spacing_of(pattern), ways);
    finding.advice =
        "Make the stride an odd number of elements, as by padding each row with one, or let neighbouring threads "
        "access "
        "neighbouring elements.";
    finding.cost = 2 * static_cast<double>(ways - 1) * study_.frequency(access);
    findings_.push_back(std::move(finding));
  }

  [[nodiscard]] std::string subject(Value access, const Finding& finding) const {
    const Op op = function_.op(access);
    if (finding.object.empty()) return std::string(noun_of(op));
    return fmt::format("{} {} `{}`", noun_of(op), op == Op::load ? "from" : "to", finding.object);
  }

  [[nodiscard]] Finding start_finding(FindingKind kind, Value access) const {
    Finding finding = study_.finding_at(kind, access);
    const Value root = provenance_.root(function_.operand(access, 0));
    if (root && function_.op(root) == Op::address_of) {
      finding.object = source_name(study_.module.variables[VariableId(function_[root].immediate())].name);
    } else if (root && function_.op(root) == Op::parameter) {
      finding.object = source_name(parameter_of(function_, root).name);
    }
    return finding;
  }

  const Study& study_;
  const Function& function_;
  const Lanes& lanes_;
  Findings& findings_;
  Provenance provenance_;
};

/// The value that an address is computed from. Of a sum, it follows the side that is no index.
Value base_of(const Function& function, Value address) {
  const auto is_index = [&](Value value) {
    const Op op = function.op(value);
    return op == Op::constant || op == Op::shl || op == Op::mul || op == Op::zext || op == Op::sext;
  };
  for (;;) {
    const Instruction& instruction = function[address];
    switch (instruction.op) {
      case Op::offset:
      case Op::to_address:
      case Op::to_integer:
      case Op::result: address = instruction.words[0]; break;
      case Op::add: address = instruction.words[is_index(instruction.words[0]) ? 1 : 0]; break;
      default: return address;
    }
  }
}

enum class PointerSource : uint8_t { memory, argument, choice, other };

PointerSource source_of(const Study& study, Value base) {
  const Op op = study.function.op(base);
  if (op == Op::load) return PointerSource::memory;
  if (op == Op::parameter && study.homes[base] == entry_block) return PointerSource::argument;
  return op == Op::select ? PointerSource::choice : PointerSource::other;
}

Finding describe_generic(const Study& study, Value access, Value base, size_t count) {
  Finding finding = study.finding_at(FindingKind::generic_access, access);
  const std::string place = place_from(study.position(base), finding.position);
  std::string origin = "its space is lost on the way here";
  finding.advice = "Derive the pointer from a kernel's argument or a named array by adding an index.";
  const PointerSource source = source_of(study, base);
  if (source == PointerSource::memory) {
    origin = "the pointer is loaded from memory at " + place;
    finding.advice = "Keep indices in memory instead of pointers, or pass the pointer as an argument of the kernel.";
  } else if (source == PointerSource::choice) {
    origin = "the pointer is chosen between spaces at " + place;
    finding.advice = "Choose between the values that are loaded, not between the pointers.";
  } else if (source == PointerSource::argument && study.function.signature.is_kernel) {
    origin = "the kernel's argument is not known to point to global memory";
    finding.advice = "Declare the argument as a pointer to global memory, which is LLVM's address space 1.";
  } else if (source == PointerSource::argument) {
    origin = fmt::format("the pointer is an argument of `{}`, which is not inlined", function_name(study.function));
    finding.advice = "Let the function be inlined, so that each caller's space is known.";
  }
  finding.message = fmt::format("This {} is a generic access, which finds its address space at run time: {}.",
                                noun_of(study.function.op(access)), origin);
  if (count > 1) finding.message += fmt::format(" The function has {} like it.", count);
  return finding;
}

}  // namespace

void find_scattered_accesses(const Study& study, const Lanes& lanes, Findings& findings) {
  ScatterFinder finder(study, lanes, findings);
  for (const BlockId block : study.function.blocks.ids()) {
    if (study.frequency(block) == 0) continue;
    for (const Value value : study.function.blocks[block].body) {
      if (is_simple_access(study.function.op(value))) finder.examine(value, block);
    }
  }
}

// One finding for each way in which the space gets lost, at the access that runs most often.
void find_generic_accesses(const Study& study, Findings& findings) {
  struct Group {
    Value access;
    Value base;
    size_t count = 0;
    double frequency = 0;
  };
  std::array<Group, static_cast<size_t>(PointerSource::other) + 1> groups;
  const Function& function = study.function;
  for (const Block& block : function.blocks) {
    for (const Value value : block.body) {
      if (!is_simple_access(function.op(value)) || study.frequency(value) == 0) continue;
      if (function.type(function.operand(value, 0)) != Type::generic_address) continue;
      const Value base = base_of(function, function.operand(value, 0));
      // ptxas sees through these.
      if (function.op(base) == Op::cast_space || function.op(base) == Op::expose_parameter) continue;
      Group& group = groups[static_cast<size_t>(source_of(study, base))];
      if (!group.access || study.frequency(value) > study.frequency(group.access)) {
        group.access = value;
        group.base = base;
      }
      ++group.count;
      group.frequency += study.frequency(value);
    }
  }
  for (const Group& group : groups) {
    if (!group.access) continue;
    findings.push_back(describe_generic(study, group.access, group.base, group.count));
    findings.back().cost = group.frequency;
  }
}

}  // namespace heddle

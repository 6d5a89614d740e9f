// Makes one instruction of a block's accesses that have the same address registers and suitable offsets.
//
// Outside shared memory, a wide access needs no more alignment than its parts, so neighbours combine although the
// optimiser had to leave them apart. In shared memory, any two of one size that are near enough combine.
//
// Accesses gather in a group until an instruction comes that they may not pass. Loads then move up to the first that
// they combine with, and stores down to the last.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "backend/amdgpu/emitter.h"
#include "backend/amdgpu/memory_order.h"
#include "backend/amdgpu/passes.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

constexpr size_t most_open_groups = 12;
constexpr size_t most_members = 64;
/// An access that moved further would hold its registers for too long.
constexpr size_t furthest_move = 96;

/// For that many words; `p_copy` if there is none.
Opcode wide_opcode(const Instruction& like, unsigned words) {
  if (like.format() == Format::smem)
    return words == 2 ? s_load_b64 : words == 4 ? s_load_b128 : words == 8 ? s_load_b256 : p_copy;
  using BySize = std::array<Opcode, 3>;
  constexpr std::array<BySize, 4> opcodes = {{{global_load_b64, global_load_b96, global_load_b128},
                                              {global_store_b64, global_store_b96, global_store_b128},
                                              {scratch_load_b64, scratch_load_b96, scratch_load_b128},
                                              {scratch_store_b64, scratch_store_b96, scratch_store_b128}}};
  const size_t row = (like.format() == Format::scratch ? 2 : 0) + (is_load(like) ? 0 : 1);
  return words >= 2 && words <= 4 ? opcodes[row][words - 2] : p_copy;
}

unsigned words_of(const Instruction& access) { return info(access.opcode).access_bytes / 4; }

/// The instruction for two shared accesses at these offsets, without its operands. Its opcode may be `p_copy`.
Instruction paired_form(const Instruction& like, int32_t first, int32_t second) {
  constexpr std::array<std::array<Opcode, 2>, 4> opcodes = {{{ds_load_2addr_b32, ds_load_2addr_stride64_b32},
                                                             {ds_load_2addr_b64, ds_load_2addr_stride64_b64},
                                                             {ds_store_2addr_b32, ds_store_2addr_stride64_b32},
                                                             {ds_store_2addr_b64, ds_store_2addr_stride64_b64}}};
  for (const size_t is_far : {0, 1}) {
    const int32_t unit = info(like.opcode).access_bytes * (is_far != 0 ? 64 : 1);
    if (first == second || first % unit != 0 || second % unit != 0 || second / unit > UINT8_MAX) continue;
    return {opcodes[(is_load(like) ? 0 : 2) + words_of(like) - 1][is_far], {}, {}, first / unit | second / unit << 8};
  }
  return {};
}

bool can_combine(const Instruction& access) {
  if ((!is_load(access) && !is_plain_store(access)) || access.format() == Format::flat) return false;
  if (words_of(access) == 0) return is_load(access) && access.format() == Format::global;
  return words_of(access) <= (access.format() == Format::smem ? 4 : 2);
}

bool are_alike(const Instruction& a, const Instruction& b) {
  const bool may_differ = a.format() != Format::ds && words_of(a) != 0 && words_of(b) != 0;
  return have_same_base(a, b) && is_load(a) == is_load(b) && (may_differ || a.opcode == b.opcode) &&
         a.is_invariant == b.is_invariant && a.policy == b.policy;
}

using Positions = std::vector<uint32_t>;

class Combiner {
 public:
  explicit Combiner(MachineFunction& function) : function_(function), out_(function) {}

  void run() {
    for (const Label label : function_.blocks.ids()) {
      out_.block = label;
      plan_block();
      if (!changes_.empty() || !names_.empty()) rewrite_block();
    }
  }

 private:
  /// What happens to an access.
  struct Change {
    std::vector<Instruction> additions;  ///< Go before it.
    bool is_dropped = false;
    std::vector<Operand> data;  ///< Of a wide store, still to be gathered.
  };

  std::vector<Instruction>& code() { return function_.blocks[out_.block].code; }

  void plan_block() {
    changes_.clear();
    for (uint32_t position = 0; position < code().size(); ++position) {
      const Instruction access = code()[position];
      if (info(access.opcode).access == MemoryAccess::none && !is_fence(access)) continue;
      close_groups([&](const Positions& group) { return is_fence(access) || stops(group, access, position); });
      if (!can_combine(access)) continue;
      const auto group =
          std::ranges::find_if(open_, [&](const Positions& it) { return are_alike(code()[it[0]], access); });
      if (group != open_.end()) {
        group->push_back(position);
        continue;
      }
      if (open_.size() == most_open_groups) close_groups([&](const Positions& it) { return &it == open_.data(); });
      open_.push_back({position});
    }
    close_groups([](const Positions&) { return true; });
  }

  bool stops(const Positions& group, const Instruction& access, uint32_t position) {
    const Instruction& first = code()[group[0]];
    if (group.size() == most_members || position - group.back() > furthest_move) return true;
    // A load that joins later may have any offset.
    if (is_load(first)) return is_plain_store(access) && may_share_memory(access, first);
    return std::ranges::any_of(group, [&](uint32_t member) { return may_overlap(code()[member], access); });
  }

  template <typename Test>
  void close_groups(const Test& test) {
    std::erase_if(open_, [&](Positions& group) {
      if (!test(group)) return false;
      std::ranges::sort(group, {}, [&](uint32_t member) { return std::pair(code()[member].offset, member); });
      const Instruction& first = code()[group[0]];
      if (first.format() == Format::ds) {
        form_pairs(group);
      } else if (words_of(first) == 0) {
        form_words(group);
      } else {
        form_wide_accesses(group);
      }
      return true;
    });
  }

  static bool are_near(std::span<const uint32_t> members) {
    const auto [first, last] = std::ranges::minmax(members);
    return last - first <= furthest_move;
  }

  void form_wide_accesses(std::span<const uint32_t> rest) {
    for (size_t count = 1; !rest.empty(); rest = rest.subspan(std::exchange(count, 1))) {
      Instruction wide = code()[rest[0]];
      unsigned words = words_of(wide);
      for (size_t next = 1; next < rest.size() && words < 8 && are_near(rest.first(next + 1)); ++next) {
        if (code()[rest[next]].offset != wide.offset + static_cast<int32_t>(4 * words)) break;
        words += words_of(code()[rest[next]]);
        if (wide_opcode(wide, words) == p_copy) continue;
        wide.opcode = wide_opcode(wide, words);
        count = next + 1;
      }
      if (count > 1) replace(rest.first(count), wide);
    }
  }

  /// Loads of bytes or halves that fill a word become extractions from it.
  void form_words(std::span<const uint32_t> rest) {
    const Opcode opcode = code()[rest[0]].opcode;
    const uint32_t size = info(opcode).access_bytes;
    const Opcode extraction = opcode == global_load_i8 || opcode == global_load_i16 ? v_bfe_i32 : v_bfe_u32;
    while (rest.size() >= 4 / size) {
      const auto members = rest.first(4 / size);
      const auto has_gap = [&](uint32_t a, uint32_t b) {
        return std::cmp_not_equal(code()[b].offset - code()[a].offset, size);
      };
      const bool is_word = std::ranges::adjacent_find(members, has_gap) == members.end() && are_near(members);
      rest = rest.subspan(is_word ? members.size() : 1);
      if (!is_word) continue;
      Instruction load = code()[members[0]];
      load.opcode = global_load_b32;
      load.result_storage[0] = out_.vector_temp();
      changes_[std::ranges::min(members)].additions.push_back(load);
      for (const uint32_t member : members) {
        Instruction& part = code()[member];
        const Operand position = Operand::constant(8 * (part.offset - load.offset));
        part = {extraction, {part.result_storage[0]}, {load.result_storage[0], position, Operand::constant(8 * size)}};
        part.place = load.place;
      }
    }
  }

  /// Where the offsets are too large, pairs get a base of their own.
  void form_pairs(std::span<const uint32_t> group) {
    Operand base = code()[group[0]].operand_storage[0];
    const Operand original = base;
    int32_t start = 0;
    for (std::span<const uint32_t> rest = group; rest.size() > 1;) {
      const Instruction low = code()[rest[0]];
      const Instruction high = code()[rest[1]];
      const auto from = [&](int32_t origin) { return paired_form(low, low.offset - origin, high.offset - origin); };
      if (from(start).opcode == p_copy && from(low.offset).opcode != p_copy) {
        start = low.offset;
        base = out_.vector_temp();
        changes_[std::ranges::min(rest)].additions.push_back(
            {v_add_nc_u32, {base}, {Operand::constant(start), original}});
      }
      Instruction pair = from(start);
      const bool fits = pair.opcode != p_copy && are_near(rest.first(2));
      if (fits) {
        pair.operand_storage = {base, low.operand_storage[1], high.operand_storage[1]};
        pair.operand_count = info(pair.opcode).operand_count;
        pair.place = low.place;
        replace(rest.first(2), pair);
      }
      rest = rest.subspan(fits ? 2 : 1);
    }
  }

  /// The members are in the order of their addresses.
  void replace(std::span<const uint32_t> members, Instruction combined) {
    const bool loads = is_load(combined);
    const uint32_t place = loads ? std::ranges::min(members) : std::ranges::max(members);
    std::vector<Operand> words;
    for (const uint32_t member : members) {
      const Operand& data = loads ? code()[member].result_storage[0] : code()[member].operand_storage[1];
      for (unsigned word = 0; word < data.size; ++word) words.push_back(data.part(word));
      changes_[member].is_dropped = member != place;
    }
    if (loads) {
      combined.result_count = 1;
      combined.result_storage[0] = function_.add_temps(words[0].bank(), words.size());
      names_.resize(function_.temps.size());
      for (unsigned word = 0; word < words.size(); ++word)
        names_[words[word].temp()] = combined.result_storage[0].temp().plus(word);
    } else if (combined.format() != Format::ds) {
      changes_[place].data = std::move(words);
    }
    code()[place] = combined;
  }

  [[nodiscard]] Operand renamed_word(Operand word) const {
    if (word.is_temp() && word.value < names_.size() && names_[word.temp()]) word.value = names_[word.temp()].index;
    return word;
  }

  /// Consecutive stores of the same words, as when memory is cleared, share one copy of them.
  Operand gather(std::vector<Operand> words) {
    for (Operand& word : words) word = renamed_word(word);
    if (words != gathered_words_) gathered_ = out_.gather(words[0].bank(), words);
    gathered_words_ = std::move(words);
    return gathered_;
  }

  Operand renamed(Operand operand) {
    if (operand.size == 1 || !operand.is_temp()) return renamed_word(operand);
    std::vector<Operand> words;
    const auto is_renamed = [&](Temp temp) { return temp.index < names_.size() && names_[temp]; };
    bool any = false;
    for (const Temp temp : operand.temps()) any |= is_renamed(temp);
    for (unsigned word = 0; any && word < operand.size; ++word) words.push_back(operand.part(word));
    return any ? gather(std::move(words)) : operand;
  }

  /// A load's block comes before those of its users.
  void rewrite_block() {
    gathered_words_.clear();
    old_code_.clear();
    std::swap(old_code_, code());
    code().reserve(old_code_.size());
    const auto append = [&](Instruction instruction) {
      out_.place = instruction.place;
      for (Operand& operand : instruction.operands()) operand = renamed(operand);
      code().push_back(instruction);
    };
    for (uint32_t position = 0; position < old_code_.size(); ++position) {
      Instruction& instruction = old_code_[position];
      const auto change = changes_.find(position);
      if (change != changes_.end()) {
        std::ranges::for_each(change->second.additions, append);
        if (change->second.is_dropped) continue;
        if (!change->second.data.empty()) instruction.operand_storage[1] = gather(std::move(change->second.data));
      }
      append(instruction);
    }
    for (const Bank bank : {Bank::scalar, Bank::vector}) {
      for (Operand& argument : function_.blocks[out_.block].node(bank).arguments) argument = renamed_word(argument);
    }
  }

  MachineFunction& function_;
  Emitter out_;
  std::vector<Positions> open_;
  absl::flat_hash_map<uint32_t, Change> changes_;  ///< By position.
  IdVector<Temp, Temp> names_;                     ///< Of the results of loads that have been combined.
  std::vector<Instruction> old_code_;
  std::vector<Operand> gathered_words_;
  Operand gathered_;
};

}  // namespace

void combine_accesses(MachineFunction& function) { Combiner(function).run(); }

}  // namespace heddle::amdgpu

// Reads constant tables of at most 16 bytes from immediates. Where the indices are the nibbles of one word, byte
// permutes make four look-ups at once; any other look-up in at most 8 bytes is a shift.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/memory_classes.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint64_t table_limit = 16;

bool is_small_table(const Variable& variable) {
  return variable.is_read_only && variable.relocations.empty() && variable.linkage != Linkage::imported &&
         variable.size <= table_limit;
}

struct LookUp {
  VariableId table;
  Value index;  ///< In bytes.
  int64_t offset = 0;
};

/// The index `word >> shift & mask`.
struct Nibble {
  Value word;
  uint32_t shift = 0;
  uint32_t mask = 0;
};

class SmallTables {
 public:
  SmallTables(const Module& module, Function& function) : module_(module), function_(function), rewriter_(function) {}

  bool run() {
    for (const BlockId block : function_.blocks.ids()) {
      for (const Value load : function_.blocks[block].body) {
        if (const auto nibble = nibble_of(load)) ++sharers_[key(block, load, *nibble)];
      }
    }
    return rewriter_.run_on_originals([&](Value load) {
      const std::optional<LookUp> look_up = look_up_of(load);
      if (!look_up) return;
      const Variable& table = module_.variables[look_up->table];
      const std::optional<Nibble> nibble = nibble_of(load);
      if (nibble && sharers_[key(rewriter_.block, load, *nibble)] >= 3) {
        const Value bytes = look_up_four(table, *nibble);
        const Value byte = rewriter_.with_constant(Op::shr_u, bytes, nibble->shift % 16 * 2);
        rewriter_.replace(load, rewriter_.resize(byte, Type::b8));
      } else if (table.size <= 8) {
        const Value position =
            rewriter_.with_constant(Op::add, rewriter_.resize(look_up->index, Type::b32), look_up->offset);
        const Value all = constant(table, 0, table.size <= 4 ? Type::b32 : Type::b64);
        const Value shifted = rewriter_.binary(Op::shr_u, all, rewriter_.with_constant(Op::shl, position, 3));
        rewriter_.replace(load, rewriter_.resize(shifted, function_.type(load)));
      }
    });
  }

 private:
  using Key = std::tuple<BlockId, VariableId, Value, uint32_t, uint32_t>;

  [[nodiscard]] Key key(BlockId block, Value load, const Nibble& nibble) const {
    return {block, look_up_of(load)->table, nibble.word, nibble.shift / 16, nibble.mask};
  }

  [[nodiscard]] std::optional<LookUp> look_up_of(Value load) const {
    if (!is_plain(function_, load, Op::load) || function_[load].has_more_results || !is_bits(function_.type(load)))
      return {};
    const auto [address, offset] = split_address(function_, function_.operand(load, 0));
    const auto [start, index, unused] = function_[address].words;
    if (function_.op(address) != Op::offset || function_.op(start) != Op::address_of) return {};
    const VariableId table(function_[start].immediate());
    if (!is_small_table(module_.variables[table]) || !is_computed_index(index)) return {};
    return LookUp{.table = table, .index = index, .offset = offset};
  }

  /// A 64-bit number from elsewhere might be the distance to another object.
  [[nodiscard]] bool is_computed_index(Value index) const {
    if (function_.op(index) == Op::shl) index = function_.operand(index, 0);
    return function_.op(index) == Op::zext || function_.op(index) == Op::sext;
  }

  [[nodiscard]] std::optional<Nibble> nibble_of(Value load) const {
    const std::optional<LookUp> look_up = look_up_of(load);
    if (!look_up || look_up->offset != 0 || function_.type(load) != Type::b8 || function_.op(look_up->index) == Op::shl)
      return {};
    // An index that is not masked is in the table all the same.
    Nibble nibble{.word = function_.operand(look_up->index, 0),
                  .mask = module_.variables[look_up->table].size <= 8 ? 7U : 15U};
    const auto constant_of = [&](Op op) {
      const Instruction& step = function_[nibble.word];
      return step.op == op && function_.is_constant(step.words[1]) ? function_.bits(step.words[1]) : 0;
    };
    if (const uint64_t mask = constant_of(Op::bit_and); mask != 0 && mask <= 15) {
      nibble.mask &= mask;
      nibble.word = function_.operand(nibble.word, 0);
    }
    if (function_.op(nibble.word) == Op::trunc && function_.type(nibble.word) == Type::b32)
      nibble.word = function_.operand(nibble.word, 0);
    if (const uint64_t shift = constant_of(Op::shr_u); shift != 0 && shift % 4 == 0 && shift < 32) {
      nibble.shift = shift;
      nibble.word = function_.operand(nibble.word, 0);
    }
    if (width_of(function_.type(nibble.word)) < 16) return {};
    return nibble;
  }

  Value constant(const Variable& table, size_t start, Type type) {
    uint64_t bits = 0;
    for (size_t byte = 0; byte < size_of(type) && start + byte < table.initial_bytes.size(); ++byte)
      bits |= uint64_t{table.initial_bytes[start + byte]} << 8 * byte;
    return rewriter_.constant(type, bits);
  }

  /// The entries for the four nibbles of the half word that holds `nibble`. Value numbering shares the repeats.
  Value look_up_four(const Variable& table, const Nibble& nibble) {
    const Value word = rewriter_.resize(nibble.word, Type::b32);
    const auto half_of = [&](Value selectors) {
      return rewriter_.with_constant(Op::shr_u, selectors, nibble.shift & 16);
    };
    const Value low_bits = half_of(rewriter_.with_constant(Op::bit_and, word, 0x11111111U * (nibble.mask & 7)));
    const auto among_eight = [&](size_t start) {
      return rewriter_.ternary(Op::permute, constant(table, start, Type::b32), constant(table, start + 4, Type::b32),
                               low_bits);
    };
    const Value lower = among_eight(0);
    if (nibble.mask <= 7) return lower;
    const Value upper = among_eight(8);
    const Value sides = rewriter_.with_constant(Op::bit_and, rewriter_.with_constant(Op::shr_u, word, 1), 0x44444444);
    return rewriter_.ternary(Op::permute, lower, upper,
                             half_of(rewriter_.with_constant(Op::bit_or, sides, 0x32103210)));
  }

  const Module& module_;
  Function& function_;
  absl::flat_hash_map<Key, uint32_t> sharers_;
  Rewriter rewriter_;
};

}  // namespace

bool read_small_tables_from_immediates(Module& module, Function& function) {
  const auto names_small_table = [&](const Instruction& leaf) {
    return leaf.op == Op::address_of && is_small_table(module.variables[VariableId(leaf.immediate())]);
  };
  return std::ranges::any_of(function.instructions(), names_small_table) && SmallTables(module, function).run();
}

}  // namespace heddle

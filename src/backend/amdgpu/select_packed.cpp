// Arithmetic on pairs of 16-bit integers. The IR has each on its own, so pairs are found from the store that takes
// two: where both are the same function of the two halves of loaded words, each step is one instruction.
#include <optional>

#include "backend/amdgpu/alu.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// What an op's operands must fit in for the low 16 bits of its result to follow from theirs.
enum class Fit : uint8_t { any, unsigned_half, signed_half };

struct PackedOp {
  Op op;
  Opcode opcode;
  Fit fit = Fit::any;
};

constexpr auto packed_ops = std::to_array<PackedOp>({
    {Op::add, v_pk_add_u16},
    {Op::sub, v_pk_sub_u16},
    {Op::mul, v_pk_mul_lo_u16},
    {Op::bit_and, v_and_b32},
    {Op::bit_or, v_or_b32},
    {Op::bit_xor, v_xor_b32},
    {Op::shl, v_pk_lshlrev_b16},
    {Op::shr_u, v_pk_lshrrev_b16, Fit::unsigned_half},
    {Op::shr_u, v_pk_ashrrev_i16, Fit::signed_half},
    {Op::shr_s, v_pk_ashrrev_i16, Fit::signed_half},
    {Op::min_u, v_pk_min_u16, Fit::unsigned_half},
    {Op::max_u, v_pk_max_u16, Fit::unsigned_half},
    {Op::min_s, v_pk_min_i16, Fit::signed_half},
    {Op::max_s, v_pk_max_i16, Fit::signed_half},
});

class Packer {
 public:
  explicit Packer(Selector& selector) : out_(selector), function_(selector.function) {}

  /// A word with the low 16 bits of each.
  std::optional<Operand> pack(Value low, Value high) {
    if (budget_-- <= 0) return std::nullopt;
    low = without_resizing(low);
    high = without_resizing(high);
    if (function_.is_constant(low) && function_.is_constant(high))  // A packed instruction has other constants.
      return out_.in_bank(Bank::scalar,
                          Operand::constant((function_.bits(low) & UINT16_MAX) | function_.bits(high) << 16));
    if (!out_.can_look_through(low) || !out_.can_look_through(high)) return std::nullopt;
    if (const auto word = out_.loaded_pairs.find(low); word != out_.loaded_pairs.end() && high == low.plus(1))
      return word->second;
    const auto* row =
        std::ranges::find_if(packed_ops, [&](const PackedOp& each) { return suits(each, low) && suits(each, high); });
    if (row == packed_ops.end()) return std::nullopt;
    if (const auto result = apply(*row, low, high, 0)) return result;
    return has(row->op, trait::commutative) ? apply(*row, low, high, 1) : std::nullopt;
  }

 private:
  /// The value that has the same low 16 bits.
  [[nodiscard]] Value without_resizing(Value value) const {
    while (out_.can_look_through(value)) {
      const Op op = function_.op(value);
      const bool resizes = op == Op::trunc || op == Op::zext || op == Op::sext;
      const bool masks = op == Op::bit_and && function_.is_constant(function_.operand(value, 1), UINT16_MAX);
      if ((!resizes && !masks) || width_of(function_.type(function_.operand(value, 0))) < 16) break;
      value = function_.operand(value, 0);
    }
    return value;
  }

  [[nodiscard]] bool suits(const PackedOp& row, Value value) const {
    if (!out_.can_absorb(value, row.op)) return false;
    if (info(row.op).shape == Shape::shift && out_.facts(function_.operand(value, 1)).unsigned_high() >= 16)
      return false;
    return std::ranges::all_of(function_.operands(value), [&](Value operand) {
      const Facts& facts = out_.facts(operand);
      if (row.fit == Fit::signed_half) return facts.low >= INT16_MIN && facts.high <= INT16_MAX;
      return row.fit == Fit::any || facts.unsigned_high() <= UINT16_MAX;
    });
  }

  /// Operand `side` of `high` goes with the first of `low`.
  std::optional<Operand> apply(const PackedOp& row, Value low, Value high, size_t side) {
    const auto a = pack(function_.operand(low, 0), function_.operand(high, side));
    const auto b = a ? pack(function_.operand(low, 1), function_.operand(high, 1 - side)) : std::nullopt;
    if (!a || !b) return std::nullopt;
    return info(row.op).shape == Shape::shift ? out_.vector_op(row.opcode, {*b, *a})
                                              : out_.vector_op(row.opcode, {*a, *b});
  }

  Selector& out_;
  const Function& function_;
  int budget_ = 64;  ///< Of pairs to look at.
};

}  // namespace

std::optional<Operand> select_packed(Selector& selector, Value low, Value high) {
  if (!selector.low(low).is_vector() && !selector.low(high).is_vector()) return std::nullopt;
  return Packer(selector).pack(low, high);
}

}  // namespace heddle::amdgpu

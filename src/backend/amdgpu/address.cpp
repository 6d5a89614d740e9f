#include "backend/amdgpu/address.h"

#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"

namespace heddle::amdgpu {
namespace {

/// `base + index + constant`, where `sum` is the first two together. Without an index, `base` is `sum`.
struct Terms {
  Value sum;
  Value base;
  Value index;
  int64_t constant = 0;
};

Terms terms_of(Selector& selector, Value address) {
  const Function& function = selector.function;
  const auto is_offset = [&](Value value) {
    return function.op(value) == Op::offset && selector.can_look_through(value);
  };
  uint64_t constant = 0;
  while (is_offset(address) && function.is_constant(function.operand(address, 1))) {
    constant += function.bits(function.operand(address, 1));
    address = function.operand(address, 0);
  }
  Terms terms{.sum = address, .base = address, .constant = static_cast<int64_t>(constant)};
  if (is_offset(address)) {
    terms.base = function.operand(address, 0);
    terms.index = function.operand(address, 1);
  }
  return terms;
}

Halves halves_of_constant(int64_t value) { return {Operand::constant(value), Operand::constant(value >> 32)}; }

Operand in_lanes(Selector& selector, Operand word) { return selector.shared_copy({&word, 1}); }

bool is_small_offset(const Selector& selector, int64_t offset) {
  return std::max(offset, ~offset) <= selector.architecture.largest_offset;
}

bool has_unsigned_index(Selector& selector, const Terms& terms) {
  return terms.index && selector.facts(terms.index).unsigned_high() <= UINT32_MAX &&
         !has_vector(selector.halves(terms.base));
}

Operand scalar_pair(Selector& selector, Halves halves) {
  return selector.gather(Bank::scalar, std::array{halves.low, halves.high});
}

std::optional<Selector::Split> split_of(Selector& selector, Value value) {
  const Halves halves = selector.halves(value);
  if (!has_vector(halves)) return Selector::Split{halves, zero, 0};
  if (is_bits(selector.function.type(value)) && selector.facts(value).unsigned_high() <= UINT32_MAX)
    return Selector::Split{{zero, zero}, halves.low, selector.facts(value).unsigned_high()};
  const auto found = selector.splits.find(value);
  if (found == selector.splits.end() || selector.context.is_left_behind(value, selector.current)) return std::nullopt;
  return found->second;
}

Address global_address(Selector& selector, Value address) {
  const Terms terms = terms_of(selector, address);
  const auto near = static_cast<int32_t>(is_small_offset(selector, terms.constant)
                                             ? terms.constant
                                             : terms.constant & selector.architecture.largest_offset);
  const int64_t far = terms.constant - near;
  const auto with_far = [&](Bank bank, Halves halves) {
    return selector.once_in_block({terms.sum, Value(), far}, [&] {
      const Halves sum = wide_add(selector, halves, halves_of_constant(far));
      return selector.gather(bank, std::array{sum.low, sum.high});
    });
  };
  const auto split = split_of(selector, terms.sum);
  if (!split) return {with_far(Bank::vector, selector.halves(terms.sum)), {}, near};
  return {in_lanes(selector, split->lanes), with_far(Bank::scalar, split->scalar), near};
}

/// The space of a flat access is that of its register alone, so an offset could lead out of it.
Address flat_address(Selector& selector, Value address) {
  const Halves halves = selector.halves(address);
  return {selector.shared_copy(std::array{halves.low, halves.high}), {}, 0};
}

/// The 32-bit address as a register and a constant, where `can_split` says that the hardware adds them rightly.
template <typename Check>
std::pair<Operand, int64_t> split_narrow(Selector& selector, Value address, const Check& can_split) {
  const Terms terms = terms_of(selector, address);
  if (const Operand base = selector.low(terms.base); base.is_constant() && terms.index) {
    if (can_split(terms, base.value + terms.constant)) return {selector.low(terms.index), base.value + terms.constant};
  }
  if (can_split(terms, terms.constant)) return {selector.low(terms.sum), terms.constant};
  return {selector.low(address), 0};
}

/// An index whose low half is `(x + constant) << bits`.
struct ScaledIndex {
  Value x;
  uint32_t constant = 0;
  uint32_t bits = 0;
};

std::optional<ScaledIndex> as_scaled(const Selector& selector, Value index) {
  const Function& function = selector.function;
  const auto is = [&](Value value, Op op) { return function.op(value) == op && selector.can_look_through(value); };
  if (!index || !is(index, Op::shl) || !shifts_within_word(function, index)) return std::nullopt;
  const auto bits = static_cast<uint32_t>(function.bits(function.operand(index, 1)));
  Value sum = function.operand(index, 0);
  if ((is(sum, Op::zext) || is(sum, Op::sext)) && function.type(function.operand(sum, 0)) == Type::b32)
    sum = function.operand(sum, 0);
  if (!is(sum, Op::add) || !function.is_constant(function.operand(sum, 1))) return ScaledIndex{sum, 0, bits};
  return ScaledIndex{function.operand(sum, 0), static_cast<uint32_t>(function.bits(function.operand(sum, 1))), bits};
}

/// A shared address wraps at 32 bits, so a constant can leave even an index that may wrap.
std::optional<Address> scaled_shared_address(Selector& selector, const Terms& terms) {
  const auto index = as_scaled(selector, terms.index);
  if (!index) return std::nullopt;
  const Operand base = selector.low(terms.base);
  const uint32_t offset = (index->constant << index->bits) + terms.constant + (base.is_constant() ? base.value : 0);
  if (offset > UINT16_MAX) return std::nullopt;
  const Operand rest = selector.once_in_block({terms.base, index->x, index->bits}, [&] {
    if (index->constant == 0) return selector.low(base.is_constant() ? terms.index : terms.sum);
    const Operand amount = Operand::constant(index->bits);
    return base.is_constant() ? selector.vector_op(Opcode::v_lshlrev_b32, {amount, selector.low(index->x)})
                              : selector.vector_op(Opcode::v_lshl_add_u32, {selector.low(index->x), amount, base});
  });
  return Address{in_lanes(selector, rest), {}, static_cast<int32_t>(offset)};
}

Address shared_address(Selector& selector, Value address) {
  if (const auto scaled = scaled_shared_address(selector, terms_of(selector, address))) return *scaled;
  const auto fits = [](const Terms& /*terms*/, int64_t offset) { return offset >= 0 && offset <= UINT16_MAX; };
  if (const Operand whole = selector.low(address); whole.is_constant() && whole.value <= UINT16_MAX)
    return {in_lanes(selector, zero), {}, static_cast<int32_t>(whole.value)};
  const auto [base, offset] = split_narrow(selector, address, fits);
  return {in_lanes(selector, base), {}, static_cast<int32_t>(offset)};
}

/// Whether an address is certainly not below its object. One that a constant is yet to be added to may well be.
bool is_within_object(const Selector& selector, Value address) {
  const Function& function = selector.function;
  for (; function.op(address) == Op::offset; address = function.operand(address, 0)) {
    if (selector.facts(function.operand(address, 1)).low < 0) return false;
  }
  return function.op(address) == Op::slot_address;
}

/// The register of a scratch address is unsigned, so it must not be negative even if the sum is not.
Address local_address(Selector& selector, Value address) {
  if (const Operand whole = selector.low(address); whole.is_constant()) return frame_address(selector, whole.value);
  const auto [base, offset] = split_narrow(selector, address, [&](const Terms& terms, int64_t constant) {
    if (constant < 0 && !selector.architecture.has_negative_scratch_offsets) return false;
    return is_small_offset(selector, constant) && (constant <= 0 || is_within_object(selector, terms.sum));
  });
  if (base.is_vector()) return {base, {}, static_cast<int32_t>(offset)};
  return {{}, selector.in_bank(Bank::scalar, base), static_cast<int32_t>(offset)};
}

}  // namespace

void note_split_sum(Selector& selector, Value sum) {
  const auto a = split_of(selector, selector.function.operand(sum, 0));
  const auto b = a ? split_of(selector, selector.function.operand(sum, 1)) : std::nullopt;
  if (!b || a->largest + b->largest > UINT32_MAX || (!a->lanes.is_vector() && !b->lanes.is_vector())) return;
  const Operand lanes = narrow_op(selector, Op::add, a->lanes, b->lanes);
  selector.splits[sum] = {wide_add(selector, a->scalar, b->scalar), lanes, a->largest + b->largest};
}

void note_split_shift(Selector& selector, Value shift) {
  const auto split = split_of(selector, selector.function.operand(shift, 0));
  const Operand amount = selector.low(selector.function.operand(shift, 1));
  if (!split || !split->lanes.is_vector() || split->largest << amount.value > UINT32_MAX) return;
  Halves scalar = split->scalar;
  if (!scalar.low.is_constant(0) || !scalar.high.is_constant(0))
    scalar = halves_of(selector.scalar_op(Opcode::s_lshl_b64, {selector.pair(scalar), amount}, 2));
  selector.splits[shift] = {scalar, narrow_op(selector, Op::shl, split->lanes, amount), split->largest << amount.value};
}

Address vector_address(Selector& selector, Value address) {
  switch (space_of(selector.function.type(address))) {
    case Space::generic: return flat_address(selector, address);
    case Space::shared: return shared_address(selector, address);
    case Space::local: return local_address(selector, address);
    default: return global_address(selector, address);
  }
}

std::optional<Address> scalar_address(Selector& selector, Value address) {
  if (has_vector(selector.halves(address))) return std::nullopt;
  // The hardware drops the two low bits of each part.
  constexpr int64_t largest = (1 << 20) - 4;
  const Terms terms = terms_of(selector, address);
  if (terms.constant < 0 || terms.constant > largest || terms.constant % 4 != 0)
    return Address{{}, scalar_pair(selector, selector.halves(address)), 0};
  const auto offset = static_cast<int32_t>(terms.constant);
  if (has_unsigned_index(selector, terms) && selector.facts(terms.index).trailing_zeros() >= 2)
    return Address{selector.in_bank(Bank::scalar, selector.low(terms.index)),
                   scalar_pair(selector, selector.halves(terms.base)), offset};
  return Address{{}, scalar_pair(selector, selector.halves(terms.sum)), offset};
}

Address frame_address(Emitter& emitter, uint32_t position) {
  const uint32_t far = position & ~emitter.architecture.largest_offset;
  return {{},
          far == 0 ? Operand() : emitter.in_bank(Bank::scalar, Operand::constant(far)),
          static_cast<int32_t>(position - far)};
}

}  // namespace heddle::amdgpu

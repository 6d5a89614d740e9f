// Loads, stores, atomics and fences, with the cache controls and waits of the chip's `MemoryModel`.
#include "analysis/provenance.h"
#include "backend/amdgpu/address.h"
#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// The columns of the tables below.
enum class Unit : uint8_t { global, flat, shared, scratch };

Unit unit_of(Space space) {
  return space == Space::generic  ? Unit::flat
         : space == Space::shared ? Unit::shared
         : space == Space::local  ? Unit::scratch
                                  : Unit::global;
}

#define HEDDLE_UNITS(name) {global_##name, flat_##name, ds_##name, scratch_##name}
using ByUnit = std::array<Opcode, 4>;
// By the logarithm of the size.
constexpr std::array<ByUnit, 5> loads = {{HEDDLE_UNITS(load_u8), HEDDLE_UNITS(load_u16), HEDDLE_UNITS(load_b32),
                                          HEDDLE_UNITS(load_b64), HEDDLE_UNITS(load_b128)}};
constexpr std::array<ByUnit, 2> signed_loads = {{HEDDLE_UNITS(load_i8), HEDDLE_UNITS(load_i16)}};
constexpr std::array<ByUnit, 5> stores = {{HEDDLE_UNITS(store_b8), HEDDLE_UNITS(store_b16), HEDDLE_UNITS(store_b32),
                                           HEDDLE_UNITS(store_b64), HEDDLE_UNITS(store_b128)}};
#undef HEDDLE_UNITS

/// For global, flat and shared memory, and last for shared memory where the old value is not wanted.
struct AtomicOpcodes {
  ByUnit narrow;
  ByUnit wide;
};

#define HEDDLE_SIZED(name, kind) \
  {global_atomic_##name##_##kind, flat_atomic_##name##_##kind, ds_##name##_rtn_##kind, ds_##name##_##kind}
#define HEDDLE_ATOMIC(name, kind) {HEDDLE_SIZED(name, kind##32), HEDDLE_SIZED(name, kind##64)}
// In the order of `AtomicOp`. `expand_operations` leaves only those that the chip has.
constexpr std::array<AtomicOpcodes, 12> atomics = {{
    {{global_atomic_swap_b32, flat_atomic_swap_b32, ds_storexchg_rtn_b32, ds_storexchg_rtn_b32},
     {global_atomic_swap_b64, flat_atomic_swap_b64, ds_storexchg_rtn_b64, ds_storexchg_rtn_b64}},
    HEDDLE_ATOMIC(add, u),
    {{global_atomic_and_b32, flat_atomic_and_b32, ds_and_rtn_b32, ds_and_b32},
     {global_atomic_and_b64, flat_atomic_and_b64, ds_and_rtn_b64, ds_and_b64}},
    {{global_atomic_or_b32, flat_atomic_or_b32, ds_or_rtn_b32, ds_or_b32},
     {global_atomic_or_b64, flat_atomic_or_b64, ds_or_rtn_b64, ds_or_b64}},
    {{global_atomic_xor_b32, flat_atomic_xor_b32, ds_xor_rtn_b32, ds_xor_b32},
     {global_atomic_xor_b64, flat_atomic_xor_b64, ds_xor_rtn_b64, ds_xor_b64}},
    HEDDLE_ATOMIC(min, u),
    HEDDLE_ATOMIC(min, i),
    HEDDLE_ATOMIC(max, u),
    HEDDLE_ATOMIC(max, i),
    HEDDLE_ATOMIC(inc, u),
    HEDDLE_ATOMIC(dec, u),
    HEDDLE_ATOMIC(add, f),
}};
#undef HEDDLE_ATOMIC
#undef HEDDLE_SIZED
constexpr AtomicOpcodes compare_exchanges = {
    {global_atomic_cmpswap_b32, flat_atomic_cmpswap_b32, ds_cmpstore_rtn_b32, ds_cmpstore_b32},
    {global_atomic_cmpswap_b64, flat_atomic_cmpswap_b64, ds_cmpstore_rtn_b64, ds_cmpstore_b64}};

const Coherence& coherence_of(const MemoryModel& model, Scope scope) {
  return scope == Scope::block ? model.block : scope == Scope::system ? model.system : model.device;
}

class MemorySelector {
 public:
  MemorySelector(Selector& selector, Value instruction)
      : out_(selector),
        function_(selector.function),
        instruction_(instruction),
        access_(function_[instruction].access()),
        model_(selector.architecture.memory),
        coherence_(coherence_of(model_, access_.scope)) {}

  void select() {
    const Op op = function_.op(instruction_);
    const Ordering ordering = access_.ordering;
    if (op == Op::fence && ordering == Ordering::none) return;
    if (op != Op::fence) unit_ = unit_of(space_of(function_.type(operand(0))));
    if (ordering >= Ordering::release && op != Op::load) control_cache(coherence_.release);
    const bool drains = op == Op::store && access_.is_volatile && is_cached() && model_.drains_before_volatile_store;
    if (op == Op::fence || ordering >= Ordering::release || drains) out_.wait_for_memory();
    if (op == Op::load) load();
    if (op == Op::store) store();
    if (op == Op::atomic || op == Op::compare_exchange) atomic();
    const bool acquires = op != Op::store && (ordering == Ordering::acquire || ordering >= Ordering::acquire_release);
    if (op != Op::fence && (acquires || (access_.is_volatile && is_cached()))) out_.wait_for_memory();
    if (!acquires) return;
    for (const CacheControl& invalidation : coherence_.acquire) control_cache(invalidation);
  }

 private:
  [[nodiscard]] Value operand(size_t position) const { return function_.operand(instruction_, position); }
  [[nodiscard]] bool is_cached() const { return unit_ == Unit::global || unit_ == Unit::flat; }
  [[nodiscard]] Opcode for_unit(const ByUnit& opcodes) const { return opcodes[static_cast<size_t>(unit_)]; }
  [[nodiscard]] bool wants_sign(Value result) const {
    return out_.context.sign_extensions[result] == out_.uses(result);
  }

  void control_cache(const CacheControl& control) {
    if (control.opcode != p_copy) out_.emit(control.opcode, {}, {}).policy = control.policy;
  }

  [[nodiscard]] CachePolicy load_policy() const {
    if (access_.is_volatile || access_.cache == CacheHint::fetch_again) return model_.volatile_load;
    if (access_.ordering != Ordering::none) return coherence_.load;
    return access_.cache == CacheHint::global_level ? model_.device.load : 0;
  }

  [[nodiscard]] CachePolicy store_policy() const {
    return access_.is_volatile ? model_.volatile_store : access_.ordering != Ordering::none ? coherence_.store : 0;
  }

  Instruction& emit(Opcode opcode, Operand result, std::initializer_list<Operand> data) {
    const Address address = vector_address(out_, operand(0));
    Instruction access(opcode, {result}, {address.vector}, address.offset);
    access.result_count = result.is_none() ? 0 : 1;
    for (const Operand& part : data) access.operand_storage[access.operand_count++] = part;
    if (unit_ == Unit::global || unit_ == Unit::scratch)
      access.operand_storage[access.operand_count++] = address.scalar;
    access.is_ordered = !access_.is_plain();
    return out_.emit(access);
  }

  void load() {
    const unsigned size = access_size(function_, instruction_);
    const auto scalar = out_.context.suits_scalar_load(instruction_) ? scalar_address(out_, operand(0)) : std::nullopt;
    const Operand words = out_.machine.add_temps(scalar ? Bank::scalar : Bank::vector, (size + 3) / 4);
    const bool is_single = function_.results(instruction_).size() == 1;
    if (scalar) {
      const Opcode opcode = size == 4 ? s_load_b32 : size == 8 ? s_load_b64 : s_load_b128;
      out_.emit(opcode, {words}, {scalar->scalar, scalar->vector}, scalar->offset).is_invariant =
          is_invariant_load(function_, instruction_);
    } else {
      const bool is_signed = size < 4 && is_single && wants_sign(instruction_);
      const size_t row = std::countr_zero(size);
      Instruction& access = emit(for_unit(is_signed ? signed_loads[row] : loads[row]), words, {});
      access.is_invariant = is_invariant_load(function_, instruction_);
      if (is_cached()) access.policy = load_policy();
    }
    const unsigned width = width_of(function_.type(instruction_));
    unsigned position = 0;
    for (const Value result : function_.results(instruction_)) {
      const Operand word = words.part(position / 32, width == 64 ? 2 : 1);
      out_.define(result,
                  width >= 32 || is_single ? word : bit_field(out_, word, position % 32, width, wants_sign(result)));
      if (width == 16 && !is_single && position % 32 == 0) out_.loaded_pairs[result] = word;
      position += width;
    }
  }

  /// Two values of `width` bits as one.
  Operand pack(Operand low, Operand high, unsigned width) {
    if (low.is_vector() || high.is_vector())
      return out_.vector_op(v_perm_b32, {high, low, Operand::constant(width == 8 ? 0x0c0c0400 : 0x05040100)});
    const Operand upper = narrow_op(out_, Op::shl, high, Operand::constant(width));
    return narrow_op(out_, Op::bit_or, bit_field(out_, low, 0, width, false), upper);
  }

  /// Values of one type, as they are in memory.
  Operand data_of(std::span<const Value> values) {
    std::array<Operand, 4> words;
    size_t count = 0;
    unsigned width = width_of(function_.type(values[0]));
    for (const Value value : values) {
      const Halves halves = out_.halves(value);
      words[count++] = halves.low;
      if (width == 64) words[count++] = halves.high;
    }
    for (; width < 32 && count > 1; width *= 2, count /= 2) {
      for (size_t position = 0; position < count / 2; ++position) {
        const auto whole = function_.type(values[0]) == Type::b16
                               ? select_packed(out_, values[2 * position], values[2 * position + 1])
                               : std::nullopt;
        words[position] = whole ? *whole : pack(words[2 * position], words[2 * position + 1], width);
      }
    }
    return out_.shared_copy({words.data(), count});
  }

  void store() {
    const Operand data = data_of(function_.operands(instruction_).subspan(1));
    Instruction& access = emit(for_unit(stores[std::countr_zero(access_size(function_, instruction_))]), {}, {data});
    if (is_cached()) access.policy = store_policy();
  }

  void atomic() {
    const unsigned width = width_of(function_.type(instruction_));
    const bool compares = function_.op(instruction_) == Op::compare_exchange;
    const AtomicOpcodes& sizes = compares ? compare_exchanges : atomics[static_cast<size_t>(access_.atomic)];
    const ByUnit& opcodes = width == 64 ? sizes.wide : sizes.narrow;
    if (width < 32 || unit_ == Unit::scratch || !out_.architecture.has(for_unit(opcodes)))
      out_.refuse(instruction_, "this atomic operation");
    const bool always_returns = unit_ == Unit::shared && opcodes[2] == opcodes[3];
    const Operand old = out_.uses(instruction_) != 0 || always_returns ? out_.vector_temp(width / 32) : Operand();
    const Opcode opcode = unit_ == Unit::shared && old.is_none() ? opcodes[3] : for_unit(opcodes);
    const auto one = [&](size_t position) { return data_of(std::array{operand(position)}); };
    Instruction& access = !compares               ? emit(opcode, old, {one(1)})
                          : unit_ == Unit::shared ? emit(opcode, old, {one(2), one(1)})
                                                  : emit(opcode, old, {data_of(std::array{operand(2), operand(1)})});
    if (is_cached()) access.policy = coherence_.atomic;
    access.is_ordered = true;
    if (!old.is_none()) out_.define(instruction_, old);
  }

  Selector& out_;
  const Function& function_;
  Value instruction_;
  Access access_;
  const MemoryModel& model_;
  const Coherence& coherence_;
  Unit unit_ = Unit::global;
};

/// Shared and local memory each have an aperture, which is the high half of their generic addresses.
void cast_space(Selector& selector, Value instruction) {
  const Value source = selector.function.operand(instruction, 0);
  const Space space = space_of(selector.function.type(source));
  Halves address = selector.halves(source);
  if (space == Space::shared || space == Space::local) {
    const Operand aperture = Operand::fixed(space == Space::shared ? reg::shared_base : reg::private_base, 2);
    address.high = selector.scalar_op(s_mov_b64, {aperture}, 2).part(1);
  }
  selector.define(instruction, address);
}

}  // namespace

void select_memory(Selector& selector, Value instruction) {
  if (has(selector.function.op(instruction), trait::movable)) {
    cast_space(selector, instruction);
  } else {
    MemorySelector(selector, instruction).select();
  }
}

}  // namespace heddle::amdgpu

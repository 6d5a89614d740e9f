// Both ends of a call. See abi.h.
#include <fmt/core.h>

#include "backend/amdgpu/address.h"
#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"
#include "backend/amdgpu/shape.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

/// gfx11 ignores `s_trap` in a privileged wave, which then has to ask for the end of its queue itself, and halt.
void trap(Selector& selector) {
  constexpr int32_t abort_trap = 2;
  constexpr int32_t get_doorbell = 128;
  constexpr int32_t interrupt = 1;
  constexpr int32_t halt_fatally = 5;
  constexpr uint32_t abort_wave = 1 << 10;
  selector.emit(s_trap, {}, {}, abort_trap);
  if (!selector.architecture.ignores_privileged_traps) return;
  const Operand doorbell = selector.scalar_temp();
  selector.emit(s_sendmsg_rtn_b32, {doorbell}, {}, get_doorbell);
  const Operand queue = bit_field(selector, doorbell, 0, 10, false);
  selector.emit(s_or_b32, {Operand::fixed(reg::m0)}, {queue, Operand::constant(abort_wave)}).is_ordered = true;
  selector.emit(s_sendmsg, {}, {}, interrupt);
  selector.emit(s_sethalt, {}, {}, halt_fatally);
}

template <typename Values>
uint32_t count_words(const Function& function, const Values& values) {
  uint32_t count = 0;
  for (const Value value : values) count += is_wide(function.type(value)) ? 2 : 1;
  return count;
}

uint32_t words_in_registers(const Selector& selector, size_t count) {
  return std::min<size_t>(count, selector.context.environment.convention.register_words);
}

/// Stores the words that have no register, and gives the others as one operand.
Operand hand_over(Selector& selector, std::span<const Value> values, uint32_t frame) {
  std::vector<Operand> words;
  for (const Value value : values) {
    const Halves halves = selector.halves(value);
    const Type type = selector.function.type(value);
    words.push_back(type == Type::pred ? selector.choose(halves.low, Operand::constant(1), zero) : halves.low);
    if (is_wide(type)) words.push_back(halves.high);
  }
  const uint32_t count = words_in_registers(selector, words.size());
  for (uint32_t position = count; position < words.size(); ++position) {
    const Operand word = selector.in_bank(Bank::vector, words[position]);
    const Address address = frame_address(selector, frame + 4 * (position - count));
    selector.emit(scratch_store_b32, {}, {{}, word, address.scalar}, address.offset);
  }
  return count == 0 ? Operand() : selector.copies(Bank::vector, {words.data(), count});
}

/// New temporaries for those of `count` words that come in registers.
Operand expect(Selector& selector, uint32_t count) {
  if (count == 0) return {};
  Operand words = selector.vector_temp(words_in_registers(selector, count));
  words.reg = reg::first_vector + selector.context.environment.convention.first_vector;
  return words;
}

template <typename Values>
void take_over(Selector& selector, const Values& values, Operand registers, uint32_t frame) {
  registers.reg = reg::unassigned;
  uint32_t next = 0;
  const auto take = [&] {
    const uint32_t position = next++;
    if (position < registers.size) return registers.part(position);
    const Address address = frame_address(selector, frame + 4 * (position - registers.size));
    const Operand word = selector.vector_temp();
    selector.emit(scratch_load_b32, {word}, {{}, address.scalar}, address.offset);
    return word;
  };
  for (const Value value : values) {
    const Type type = selector.function.type(value);
    const Operand low = type == Type::pred ? selector.mask_op(v_cmp_ne_u32, {zero, take()}) : take();
    selector.define(value, Halves{low, is_wide(type) ? take() : zero});
  }
}

}  // namespace

uint32_t bytes_passed_in_frame(const Function& function, const CallingConvention& convention) {
  if (function.signature.is_kernel) return 0;
  uint32_t words = std::max(count_words(function, function.blocks[entry_block].parameters), convention.register_words);
  for (const Block& block : function.blocks) words = std::max(words, count_words(function, block.terminator.returned));
  return 4 * (words - convention.register_words);
}

void select_function_entry(Selector& selector) {
  const ValueList& parameters = selector.function.blocks[entry_block].parameters;
  selector.return_address = selector.scalar_temp(2);
  Operand address = selector.return_address;
  address.reg = 0;
  selector.emit(p_entry, {address}, {});
  const Operand words = expect(selector, count_words(selector.function, parameters));
  if (!words.is_none()) selector.emit(p_entry, {words}, {});
  take_over(selector, parameters, words, selector.frame_start);
}

void select_call(Selector& selector, Value instruction) {
  const Function& function = selector.function;
  const FunctionId id(function[instruction].immediate());
  const Function& callee = selector.module.functions[id];
  // A failed assertion has no message here: the buffer of `printf` is not read after a trap.
  if (callee.signature.name == trap_function || (callee.blocks.empty() && callee.signature.name == "__assertfail")) {
    trap(selector);
    return;
  }
  if (callee.blocks.empty() || callee.signature.is_kernel)
    selector.refuse(instruction,
                    fmt::format("a call to '{}', which is not a function of this module,", callee.signature.name));
  const uint32_t frame = selector.context.environment.callees[id].frame.start;
  const Operand arguments = hand_over(selector, function.operands(instruction), frame);
  const Operand results = expect(selector, count_words(function, function.results(instruction)));
  selector.emit(p_call, {results}, {arguments}).target = id.index;
  take_over(selector, function.results(instruction), results, frame);
}

void select_return(Selector& selector, const Terminator& terminator) {
  if (selector.function.signature.is_kernel) {
    selector.emit(s_endpgm, {}, {});
  } else {
    selector.emit(p_return, {},
                  {selector.return_address, hand_over(selector, terminator.returned, selector.frame_start)});
  }
}

}  // namespace heddle::amdgpu

// Scalar arithmetic, control flow and waits.

#include "execute/amdgpu/translator.h"
#include "support/bits.h"

namespace heddle::emulator {
namespace {

using enum Opcode;

constexpr uint32_t mode_register = 1;
constexpr uint32_t flat_scratch_register = 20;  ///< The next is its high half.
constexpr uint32_t cycles_register = 29;        ///< The same, on gfx12.
constexpr uint32_t cycle_bits = 20;
constexpr int32_t release_registers_message = 3;
constexpr Register real_time_message = 131;

}  // namespace

void Translator::translate_scalar() {
  if (translate_control() || translate_register_access()) return;
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  if (info.name.find("exec_b") != std::string_view::npos) {
    translate_exec_update();
    return;
  }
  const ValueKind accumulator = info.accumulates ? info.result : ValueKind::none;
  Pair a = scalar_source(instruction.sources[0], info.operands[0]);
  Pair b = scalar_source(instruction.sources[1], info.operands[1]);
  if (info.format == Format::sopk) {
    if (info.accumulates) a = scalar_source(instruction.result, accumulator);
    b = scalar_constant(instruction.immediate & low_mask(info.name.ends_with("u32") ? 16 : 32));
  } else if (info.accumulates) {
    b = scalar_source(instruction.result, accumulator);
  }
  Step& step = add_scalar(instruction.opcode, a, b, scalar_result(instruction.result, size_of(info.result)));
  if (info.reads_scc) step.sources[2] = {source::scc};
  if (info.writes_scc) step.flag = source::scc;
  step.compares = info.name.starts_with("s_cmp");
}

void Translator::translate_exec_update() {
  const OpcodeInfo& info = instruction_->info();
  const unsigned count = size_of(info.result);
  const Pair operand = scalar_source(instruction_->sources[0], info.result);
  const Pair exec = scalar_source(reg::exec, info.result);
  const Pair updated = {new_scalar(), new_scalar()};
  add_scalar(instruction_->opcode, operand, exec, updated).flag = source::scc;
  const bool saves = info.name.find("save") != std::string_view::npos;
  add_scalar(s_mov_b64, saves ? exec : updated, {}, scalar_result(instruction_->result, count));
  add_scalar(s_mov_b64, updated, {}, scalar_result(reg::exec, count));
}

void Translator::add_branch(Handler run, Pair condition) {
  Step& step = add(run);
  step.sources[0] = condition;
  step.immediate = setting_.next_offset + 4 * instruction_->immediate;
}

/// Returns whether the instruction is one that steers or stops the wave, or that has no effect here.
bool Translator::translate_control() {
  const Instruction& instruction = *instruction_;
  const auto save_address = [&] {
    const Pair address = scalar_constant(setting_.image_address + setting_.next_offset);
    add_scalar(s_mov_b64, address, {}, scalar_result(instruction.result, 2));
  };
  const auto jump = [&] {
    const Pair target = scalar_source(instruction.sources[0], ValueKind::b64);
    add(steps::jump).sources[0] = target;
  };
  switch (instruction.opcode) {
    case s_branch: add_branch(steps::branch_if_zero, {}); break;
    case s_cbranch_scc0: add_branch(steps::branch_if_zero, {source::scc}); break;
    case s_cbranch_scc1: add_branch(steps::branch_unless_zero, {source::scc}); break;
    case s_cbranch_vccz: add_branch(steps::branch_if_zero, scalar_source(reg::vcc, ValueKind::mask)); break;
    case s_cbranch_vccnz: add_branch(steps::branch_unless_zero, scalar_source(reg::vcc, ValueKind::mask)); break;
    case s_cbranch_execz: add_branch(steps::branch_if_zero, whole_mask(reg::exec)); break;
    case s_cbranch_execnz: add_branch(steps::branch_unless_zero, whole_mask(reg::exec)); break;
    case s_call_b64:
      add_branch(steps::branch_if_zero, {});
      save_address();
      break;
    case s_setpc_b64: jump(); break;
    case s_swappc_b64:
      jump();
      save_address();
      break;
    case s_endpgm: add(steps::end_program); break;
    case s_barrier: add(steps::arrive_at_barrier); break;
    case s_barrier_signal:
    case s_barrier_wait: translate_barrier_half(); break;
    case s_trap: add(steps::trap); break;
    case s_code_end: throw Refusal("the wave has run past the end of the code");
    case s_getpc_b64: save_address(); return true;
    case s_waitcnt:
    case s_waitcnt_vscnt:
    case s_waitcnt_vmcnt:
    case s_waitcnt_lgkmcnt:
    case s_wait_loadcnt:
    case s_wait_storecnt:
    case s_wait_dscnt:
    case s_wait_kmcnt:
    case s_wait_loadcnt_dscnt:
    case s_wait_storecnt_dscnt: translate_wait(); return true;
    case s_sendmsg:
      if (instruction.immediate != release_registers_message) refuse("this message");
      return true;
    case s_nop:
    case s_sleep:
    case s_clause:
    case s_delay_alu:
    case s_setprio:
    case s_version:
    case s_icache_inv:
    case s_waitcnt_depctr:
    case s_waitcnt_expcnt:
    case s_wait_expcnt:
    case s_wait_samplecnt:
    case s_wait_bvhcnt:
    case s_set_inst_prefetch_distance: return true;
    default: return false;
  }
  ends_block_ = true;
  return true;
}

/// A wave is held at its signal, which is as late as the others may need it to be.
void Translator::translate_barrier_half() {
  const bool signals = instruction_->opcode == s_barrier_signal;
  if (signals ? instruction_->sources[0] != slot::constant(-1) : instruction_->immediate != -1)
    refuse("named barriers");
  add(steps::pair_barrier_halves).immediate = signals ? 1 : 0;
  if (signals) add(steps::arrive_at_barrier);
}

void Translator::translate_wait() {
  const Instruction& instruction = *instruction_;
  const Generation generation = setting_.generation;
  const uint32_t bits = instruction.immediate;
  if (instruction.info().format == Format::sopk && instruction.result != reg::null) refuse("a count in a register");
  std::array<uint8_t, counter::count> left = {};
  left.fill(UINT8_MAX);
  switch (instruction.opcode) {
    case s_waitcnt:
      if (generation == Generation::gfx12) refuse();
      left[counter::loads] =
          generation == Generation::gfx11 ? field(bits, 10, 6) : field(bits, 0, 4) | field(bits, 14, 2) << 4;
      left[counter::shared] =
          generation == Generation::gfx11 ? field(bits, 4, 6) : field(bits, 8, generation == Generation::gfx9 ? 4 : 6);
      break;
    case s_waitcnt_vmcnt:
    case s_wait_loadcnt: left[counter::loads] = field(bits, 0, 6); break;
    case s_waitcnt_vscnt:
    case s_wait_storecnt: left[counter::stores] = field(bits, 0, 6); break;
    case s_wait_kmcnt: left[counter::scalar] = field(bits, 0, 5) == 0 ? 0 : UINT8_MAX; break;
    case s_wait_loadcnt_dscnt:
    case s_wait_storecnt_dscnt:
      left[instruction.opcode == s_wait_loadcnt_dscnt ? counter::loads : counter::stores] = field(bits, 8, 6);
      [[fallthrough]];
    default: left[counter::shared] = field(bits, 0, 6);
  }
  if (generation != Generation::gfx12 && left[counter::shared] == 0) left[counter::scalar] = 0;
  add(steps::wait).immediate = std::bit_cast<uint32_t>(left);
}

void Translator::add_mode_change(Pair value, unsigned first, unsigned count) {
  const Slot shifted = new_scalar();
  add_scalar(s_lshl_b32, value, scalar_constant(first), {shifted, slot::unused});
  Step& step = add(steps::set_mode);
  step.sources[0] = {shifted};
  step.immediate = static_cast<uint32_t>(low_mask(count) << first);
  ends_block_ = true;
}

/// Returns whether the instruction reads or writes a hardware register, or one that M0 chooses.
bool Translator::translate_register_access() {
  const Instruction& instruction = *instruction_;
  const uint32_t number = field(instruction.immediate, 0, 6);
  const uint32_t first = field(instruction.immediate, 6, 5);
  const uint32_t count = field(instruction.immediate, 11, 5) + 1;
  switch (instruction.opcode) {
    case s_round_mode: add_mode_change(scalar_constant(number), 0, 4); return true;
    case s_denorm_mode: add_mode_change(scalar_constant(number), 4, 4); return true;
    case s_setreg_b32:
    case s_setreg_imm32_b32: {
      const Pair value =
          scalar_source(instruction.opcode == s_setreg_b32 ? instruction.result : source::literal, ValueKind::b32);
      if (setting_.generation == Generation::gfx10 && number / 2 == flat_scratch_register / 2 && count == 32) {
        add_scalar(s_mov_b32, value, {}, {static_cast<Slot>(slot::flat_scratch + number % 2), slot::unused});
        return true;
      }
      if (number != mode_register) refuse("writing this hardware register");
      add_mode_change(value, first, std::min(count, indexing_mode - std::min(first, indexing_mode)));
      return true;
    }
    case s_set_gpr_idx_on:
      add_scalar(s_and_b32, scalar_source(instruction.sources[0], ValueKind::b32), scalar_constant(UINT8_MAX),
                 scalar_result(reg::m0, 1));
      add_mode_change(scalar_constant(instruction.sources[1]), indexing_mode, 4);
      return true;
    case s_set_gpr_idx_off: add_mode_change({}, indexing_mode, 4); return true;
    case s_getreg_b32: {
      const bool is_gfx12 = setting_.generation == Generation::gfx12;
      const bool is_high_clock = is_gfx12 && number == cycles_register + 1;
      if (number != mode_register && number != cycles_register && !is_high_clock)
        refuse("reading this hardware register");
      const Pair value = number == mode_register ? scalar_constant(setting_.mode) : Pair{new_scalar(), new_scalar()};
      if (number != mode_register) add(steps::read_clock).result = value;
      const uint32_t width = is_gfx12 ? 32 : cycle_bits;
      const Pair place = scalar_constant(first | std::min(count, width - std::min(first, width)) << 16);
      add_scalar(s_bfe_u32, {is_high_clock ? value.high : value.low}, place, scalar_result(instruction.result, 1));
      return true;
    }
    case s_sendmsg_rtn_b64:
      if (instruction.sources[0] != real_time_message) refuse("this message");
      add(steps::read_clock).result = scalar_result(instruction.result, 2);
      site_.counters = 1 << counter::scalar;
      site_.loaded = {instruction.result, 2};
      return true;
    case s_movrels_b32:
    case s_movrels_b64: translate_indexed_move(steps::indexes_source); return true;
    case s_movreld_b32:
    case s_movreld_b64: translate_indexed_move(steps::indexes_result); return true;
    default: return false;
  }
}

}  // namespace heddle::emulator

// The vector instructions that are not a function of each lane's own operands.

#include "execute/amdgpu/translator.h"

namespace heddle::emulator {
namespace {

using enum Opcode;

bool is_row_control(uint32_t control, Generation generation) {
  const uint32_t end = generation == Generation::gfx9 ? 0x160 : 0x170;
  return control < 0x130 || control == 0x140 || control == 0x141 || (control >= 0x150 && control < end);
}

}  // namespace

Slot Translator::choose_lanes(Handler run, uint32_t pattern, Pair source) {
  Step& step = add(run);
  step.immediate = pattern;
  step.sources[0] = source;
  return step.result.low = new_vector();
}

Slot Translator::gather(Slot value, Slot lanes, Slot otherwise, bool reads_inactive) {
  Step& step = add(steps::gather);
  step.sources = {Pair{value}, Pair{lanes}, Pair{otherwise}};
  if (reads_inactive) step.active = slot::constant(-1);
  return step.result.low = new_vector();
}

Slot Translator::shuffle(Slot value) {
  const Instruction& instruction = *instruction_;
  if (instruction.dpp != Dpp::rows) {
    const Slot lanes = choose_lanes(steps::choose_among_eight, instruction.dpp_word);
    return gather(value, lanes, source::zero, instruction.dpp == Dpp::eights_with_inactive);
  }
  if (!is_row_control(field(instruction.dpp_word, 8, 9), setting_.generation)) refuse("this DPP control");
  Step& step = add(steps::shuffle_rows);
  step.sources[0] = {value};
  step.immediate = instruction.dpp_word;
  enabled_ = step.flag = new_scalar();
  return step.result.low = new_vector();
}

/// Returns whether the instruction is one of these.
bool Translator::translate_cross_lane() {
  const Instruction& instruction = *instruction_;
  if (const uint32_t indexed = field(setting_.mode, indexing_mode, 4);
      indexed != 0 && is_vector_alu(instruction.info().format)) {
    if (instruction.opcode != v_mov_b32) refuse("this instruction with indexed registers");
    translate_indexed_move((has_bit(indexed, 0) ? steps::indexes_source : 0) |
                           (has_bit(indexed, 3) ? steps::indexes_result : 0));
    return true;
  }
  switch (instruction.opcode) {
    case v_nop:
    case ds_nop: break;
    case v_readlane_b32:
    case v_readfirstlane_b32:
    case v_writelane_b32: translate_lane_access(); break;
    case v_permlane16_b32:
    case v_permlanex16_b32: translate_row_permutation(); break;
    case ds_permute_b32:
    case ds_bpermute_b32:
    case ds_swizzle_b32: translate_lane_exchange(); break;
    case v_movrels_b32: translate_indexed_move(steps::indexes_source); break;
    case v_movreld_b32: translate_indexed_move(steps::indexes_result); break;
    case v_movrelsd_b32: translate_indexed_move(steps::indexes_source | steps::indexes_result); break;
    case v_permlane64_b32: {
      if (setting_.wave_size == warp_size) break;
      const Slot own = use_vectors(instruction.sources[0], 1, false);
      const Slot other = half_ == 0 ? own + slot::per_half : own - slot::per_half;
      deferred_.push_back({apply(v_mov_b32, {{other}}).low, use_vectors(instruction.result, 1, true), true});
      break;
    }
    case v_swap_b32:
    case v_swap_b16: translate_swap(); break;
    case v_mbcnt_lo_u32_b32:
    case v_mbcnt_hi_u32_b32: {
      const Slot lower = choose_lanes(steps::mask_lower_lanes, instruction.opcode == v_mbcnt_hi_u32_b32 ? 1 : 0);
      const Pair counted = apply(v_and_b32, {operand(reading_of(0)), {lower}});
      move_vector(apply(v_bcnt_u32_b32, {counted, operand(reading_of(1))}).low,
                  use_vectors(instruction.result, 1, true));
      break;
    }
    default: return false;
  }
  return true;
}

void Translator::translate_swap() {
  const Instruction& instruction = *instruction_;
  const ValueKind kind = instruction.info().result;
  const Pair first = apply(v_mov_b32, {operand({instruction.result, kind, has_bit(instruction.select, 3)})});
  const Pair second = apply(v_mov_b32, {operand(reading_of(0))});
  write_result(second, vector_pair(instruction.result, 1, true));
  const Instruction mirrored{.opcode = instruction.opcode,
                             .result = instruction.sources[0],
                             .select = static_cast<uint8_t>(instruction.select << 3)};
  instruction_ = &mirrored;
  write_result(first, vector_pair(mirrored.result, 1, true));
  instruction_ = &instruction;
}

void Translator::translate_lane_access() {
  const Instruction& instruction = *instruction_;
  const bool writes = instruction.opcode == v_writelane_b32;
  const bool takes_first = instruction.opcode == v_readfirstlane_b32;
  const Pair value =
      writes ? scalar_source(instruction.sources[0], ValueKind::b32) : vector_pair(instruction.sources[0], 1);
  const Pair lane = takes_first ? whole_mask(reg::exec) : scalar_source(instruction.sources[1], ValueKind::b32);
  Step& step = add(writes ? steps::write_lane : takes_first ? steps::read_first_lane : steps::read_lane);
  step.sources = {value, lane};
  step.result = writes ? vector_pair(instruction.result, 1, true) : scalar_result(instruction.result, 1);
  step.immediate = setting_.wave_size;
}

void Translator::translate_row_permutation() {
  const Instruction& instruction = *instruction_;
  const Pair nibbles = {scalar_source(instruction.sources[1], ValueKind::b32).low,
                        scalar_source(instruction.sources[2], ValueKind::b32).low};
  const Slot lanes =
      choose_lanes(steps::choose_among_sixteen, instruction.opcode == v_permlanex16_b32 ? 16 : 0, nibbles);
  const Slot result = use_vectors(instruction.result, 1, true);
  const Slot otherwise = has_bit(instruction.select, 1) ? source::zero : result;
  move_vector(gather(use_vectors(instruction.sources[0], 1, false), lanes, otherwise, has_bit(instruction.select, 0)),
              result);
}

/// These go through LDS's crossbar, so they count as its loads.
void Translator::translate_lane_exchange() {
  const Instruction& instruction = *instruction_;
  constexpr int32_t first_rotation = 0xc000;
  const Pair first = vector_pair(instruction.sources[0], 1);
  site_.counters = 1 << counter::shared;
  if (instruction.opcode == ds_swizzle_b32) {
    if (instruction.immediate >= first_rotation) refuse("this swizzle");
    const Slot lanes = choose_lanes(steps::choose_swizzled, instruction.immediate);
    move_vector(gather(first.low, lanes, source::zero, false), loaded(1));
    return;
  }
  const Pair address = apply(v_add_nc_u32, {first, {vector_constant(instruction.immediate)}});
  const bool spans_halves = setting_.generation == Generation::gfx9;
  const Pair lanes = apply(v_bfe_u32, {address, {slot::constant(2)}, {slot::constant(spans_halves ? 6 : 5)}});
  const Pair data = vector_pair(instruction.sources[1], 1);
  if (spans_halves) {
    if (instruction.opcode != ds_bpermute_b32) refuse();
    Step& step = add(steps::gather_from_wave);
    step.sources = {Pair{instruction.sources[1]}, lanes};
    step.result.low = new_vector();
    deferred_.push_back({step.result.low, loaded(1), true});
    return;
  }
  Step& step = add(instruction.opcode == ds_bpermute_b32 ? steps::gather : steps::scatter);
  step.sources = {data, lanes};
  const Slot exchanged = step.result.low = new_vector();
  move_vector(exchanged, loaded(1));
}

void Translator::translate_indexed_move(uint32_t roles) {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  const bool is_scalar = is_scalar_alu(info.format);
  // An indexed register is checked once its number is known.
  const auto first_of = [&](Register base) {
    if ((base < reg::first_vector) != is_scalar) throw Refusal("an indexed operand must be a register");
    return Pair{static_cast<Slot>(base + half_ * slot::per_half), static_cast<Slot>(base + 1)};
  };
  const Pair from = (roles & steps::indexes_source) != 0 ? first_of(instruction.sources[0])
                    : is_scalar                          ? scalar_source(instruction.sources[0], info.result)
                                                         : operand(reading_of(0));
  const Pair to = (roles & steps::indexes_result) != 0 ? first_of(instruction.result)
                  : is_scalar                          ? scalar_result(instruction.result, size_of(info.result))
                                                       : vector_pair(instruction.result, 1, true);
  for (unsigned word = 0; word < size_of(info.result); ++word) {
    Step& step = add(steps::move_indexed);
    step.sources[0].low = word == 0 ? from.low : from.high;
    step.result.low = word == 0 ? to.low : to.high;
    step.immediate = roles;
  }
}

}  // namespace heddle::emulator

// Vector arithmetic: the steps that fetch and modify operands, the kernel, and the steps that finish the result.

#include <algorithm>
#include <cmath>

#include "execute/amdgpu/kernels.h"
#include "execute/amdgpu/translator.h"

namespace heddle::emulator {
namespace {

using enum Opcode;

/// By their numbers in the MODE register.
constexpr std::array roundings = {Rounding::nearest_even, Rounding::up, Rounding::down, Rounding::toward_zero};

bool has_signed_halves(const OpcodeInfo& info) { return info.name.ends_with("i16") || info.name == "v_ldexp_f16"; }
bool tests_class(const OpcodeInfo& info) { return info.name.find("_class_") != std::string_view::npos; }

/// Those that satisfy a comparison, which are the low bits of its number.
Slot outcomes_of(const OpcodeInfo& info) {
  return slot::constant(info.form(Generation::gfx11).number % (is_float(info.operands[0]) ? 16 : 8));
}

/// On gfx9, the 16-bit instructions that cannot choose a half of their result clear the high one.
bool clears_high_half(Opcode opcode, Generation generation) {
  return generation == Generation::gfx9 &&
         (amdgpu::info(opcode).form(generation).format < Format::vop3 || opcode == v_mad_legacy_u16);
}

/// The words of a value as a kernel has it.
unsigned kernel_words(ValueKind kind) { return kind == ValueKind::f16 ? 2 : register_count(kind); }

/// What a value is as a source, given the places of a result.
Pair as_source(Pair result) { return {result.low, result.high == slot::unused ? source::zero : result.high}; }

template <typename Real>
Kernel clamp_to_unit() {
  return vectorised([](Real value) { return value > 0 ? std::min<Real>(value, 1) : 0; });
}

}  // namespace

Pair Translator::fetch(Register source, ValueKind kind) {
  const unsigned count = size_of(kind);
  if (source >= reg::first_vector && kind != ValueKind::mask) return vector_pair(source, count);
  if (source >= source::zero && source != source::scc && kind != ValueKind::mask) {
    const uint64_t bits = constant_value(source, kind);
    return {vector_constant(static_cast<uint32_t>(bits)), vector_constant(static_cast<uint32_t>(bits >> 32))};
  }
  const auto spread = [&](Handler run, Slot scalar) {
    Step& step = add(run);
    step.sources[0] = {scalar};
    return step.result.low = new_vector();
  };
  const Pair scalar = scalar_source(source, kind);
  if (kind == ValueKind::mask) return {spread(steps::expand_mask, half_ == 0 ? scalar.low : scalar.high)};
  return {spread(steps::broadcast, scalar.low), count == 2 ? spread(steps::broadcast, scalar.high) : source::zero};
}

Translator::Reading Translator::reading_of(unsigned index) const {
  const Instruction& instruction = *instruction_;
  return {.source = instruction.sources[index],
          .kind = instruction.info().operands[index],
          .is_high = has_bit(instruction.select, index),
          .negates = has_bit(instruction.negate, index),
          .is_absolute = has_bit(instruction.absolute, index),
          .is_shuffled = index == 0 && instruction.dpp != Dpp::none,
          .part = index < 2 ? instruction.parts[index] : Part()};
}

Pair Translator::change_sign(Pair value, const Reading& reading) {
  if (!is_float(reading.kind) && !instruction_->info().name.starts_with("v_cndmask"))
    refuse("a sign modifier on an integer");
  const uint32_t sign = is_half(reading.kind) ? 0x8000 : 0x80000000;
  Slot& word = reading.kind == ValueKind::f64 ? value.high : value.low;
  const Opcode opcode = !reading.negates ? v_and_b32 : reading.is_absolute ? v_or_b32 : v_xor_b32;
  word = apply(opcode, {{word}, {vector_constant(reading.negates ? sign : ~sign)}}).low;
  return value;
}

bool Translator::flushes(ValueKind kind, bool is_result) const {
  const OpcodeInfo& info = instruction_->info();
  if (!is_float(kind) || tests_class(info) || (!is_result && info.name.starts_with("v_div_fmas"))) return false;
  const bool is_trigonometric = instruction_->opcode == v_sin_f32 || instruction_->opcode == v_cos_f32;
  if (kind == ValueKind::f32 && info.is_transcendental && !is_trigonometric) return true;
  return !has_bit(setting_.mode, (kind == ValueKind::f32 ? 4 : 6) + (is_result ? 1 : 0));
}

Pair Translator::flush(Pair value, ValueKind kind) {
  if (kind == ValueKind::f64) {
    return apply(each_lane([](double a) { return std::abs(a) < 0x1p-1022 ? std::copysign(0.0, a) : a; }), {value}, 2);
  }
  if (kind == ValueKind::f16)
    return apply(each_lane([](uint32_t a) { return (a & 0x7c00) == 0 ? a & 0x8000 : a; }), {value});
  return apply(vectorised([](uint32_t a) { return (a & 0x7f800000) == 0 ? a & 0x80000000 : a; }), {value});
}

Pair Translator::operand(const Reading& reading) {
  if (reading.kind != ValueKind::mask && size_of(reading.kind) > 2) refuse();
  Pair value = fetch(reading.source, reading.kind);
  if (reading.is_shuffled) value.low = shuffle(value.low);
  if (const Part& part = reading.part; part.width != 32)
    value = apply(part.extends_sign ? v_bfe_i32 : v_bfe_u32,
                  {value, {slot::constant(part.first)}, {slot::constant(part.width)}});
  if (is_half(reading.kind)) {
    const bool is_signed = reading.kind == ValueKind::b16 && has_signed_halves(instruction_->info());
    value = apply(is_signed ? v_bfe_i32 : v_bfe_u32,
                  {value, {slot::constant(reading.is_high ? 16 : 0)}, {slot::constant(16)}});
  }
  if (reading.negates || reading.is_absolute) value = change_sign(value, reading);
  if (flushes(reading.kind, false)) value = flush(value, reading.kind);
  if (reading.kind != ValueKind::f16) return value;
  return apply(each_lane([](uint32_t bits) { return widen_half(bits); }), {value}, 2);
}

uint32_t Translator::rounding() const {
  const OpcodeInfo& info = instruction_->info();
  if (info.format == Format::vop3p && info.name.ends_with("_f32")) return field(setting_.mode, 0, 2);
  if (info.is_transcendental || (!is_float(info.result) && info.result != ValueKind::f16x2)) return 0;
  const bool is_single = info.result == ValueKind::f32 && info.operands[0] != ValueKind::f64;
  return field(setting_.mode, is_single ? 0 : 2, 2);
}

Kernel Translator::kernel() const {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  if (instruction.output_scale != 0) refuse("output modifiers");
  if (const Kernel on_floats = float_kernel(instruction.opcode)) return on_floats;
  const Kernel found = instruction.clamp ? saturating_kernel(instruction.opcode) : integer_kernel(instruction.opcode);
  if (found == nullptr || !is_vector_alu(info.format))
    refuse(instruction.clamp ? "this instruction with a clamp" : "this instruction");
  return found;
}

void Translator::compute(std::span<const Pair> operands, Pair result, Slot flag) {
  const OpcodeInfo& info = instruction_->info();
  const uint32_t mode = rounding();
  if (mode != 0) add(steps::set_rounding).immediate = mode;
  add_kernel(kernel(), operands, result, flag).compares = info.result == ValueKind::mask;
  if (mode != 0) add(steps::set_rounding);
}

Pair Translator::finish(Pair value, ValueKind kind) {
  if (instruction_->clamp && is_float(kind)) {
    value =
        apply(kind == ValueKind::f32 ? clamp_to_unit<float>() : clamp_to_unit<double>(), {value}, kernel_words(kind));
  }
  if (kind == ValueKind::f16) {
    const Kernel narrow = each_lane([](double a, uint32_t mode) { return narrow_to_half(a, roundings[mode]); });
    value = apply(narrow, {value, {slot::constant(static_cast<int>(rounding()))}});
  }
  return flushes(kind, true) ? flush(value, kind) : value;
}

void Translator::write_half(Slot value, bool is_high) {
  const Kernel into_high = vectorised([](uint32_t old, uint32_t half) { return (old & 0xffff) | half << 16; });
  const Kernel into_low = vectorised([](uint32_t old, uint32_t half) { return (old & 0xffff0000) | (half & 0xffff); });
  const Pair whole = vector_pair(instruction_->result, 1, true);
  add_kernel(is_high ? into_high : into_low, std::array{as_source(whole), Pair{value}}, whole);
}

void Translator::write_mask(Slot flags, Register first) {
  const Pair mask = scalar_result(first, size_of(ValueKind::mask));
  if (mask.low == slot::unused) return;
  Step& step = add(steps::compress_mask);
  step.sources[0] = {flags};
  step.result.low = half_ == 0 ? mask.low : mask.high;
  if (half_ != 0 || setting_.wave_size == warp_size) return;
  step.result.low = new_scalar();
  deferred_.push_back({step.result.low, mask.low, false});
}

void Translator::translate_vector() {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  if (info.result == ValueKind::b16x2 || info.result == ValueKind::f16x2) {
    translate_packed();
    return;
  }
  if (info.format == Format::vop3p && info.result == ValueKind::b64) {
    translate_packed_singles();
    return;
  }
  if (info.name.starts_with("v_fma_mix")) {
    translate_mixed();
    return;
  }

  absl::InlinedVector<Pair, 4> operands;
  const bool has_signs_in_negate = instruction.opcode == v_dot4_i32_iu8;
  for (unsigned index = 0; index < info.operand_count; ++index) {
    Reading reading = reading_of(index);
    reading.negates &= !has_signs_in_negate;
    operands.push_back(operand(reading));
  }
  const bool is_high = has_bit(instruction.select, 3);
  if (has_signs_in_negate) operands.push_back({slot::constant(instruction.negate)});
  if (info.accumulates) operands.push_back(operand({instruction.result, info.result, is_high}));
  if (info.result == ValueKind::mask) {
    if (!tests_class(info)) operands.push_back({outcomes_of(info)});
    const Slot flags = new_vector();
    compute(operands, {flags, slot::unused});
    write_mask(flags, instruction.result);
    return;
  }

  const Slot carries = info.has_mask_result ? new_vector() : slot::unused;
  const bool is_finished = !is_half(info.result) && !instruction.clamp && !flushes(info.result, true) &&
                           !defers_result_ && !instruction.has_parts;
  const Pair registers = vector_pair(instruction.result, size_of(info.result), true);
  const Pair raw =
      is_finished ? registers : Pair{new_vector(), kernel_words(info.result) == 2 ? new_vector() : slot::unused};
  compute(operands, raw, carries);
  if (!is_finished) write_result(finish(as_source(raw), info.result), registers);
  if (info.has_mask_result) write_mask(carries, instruction.mask_result);
}

void Translator::write_part(Slot value) {
  const Part& part = instruction_->parts[2];
  const Pair whole = vector_pair(instruction_->result, 1, true);
  const int width = std::min<int>(part.width, is_half(instruction_->info().result) ? 16 : 32);
  if (width == 32) {
    move_vector(value, whole.low);
    return;
  }
  const Pair bits = apply(part.extends_sign ? v_bfe_i32 : v_bfe_u32, {{value}, {}, {slot::constant(width)}});
  Pair placed = apply(v_lshlrev_b32, {{slot::constant(part.first)}, bits});
  if (part.keeps_rest)
    placed = apply(v_bfi_b32, {{vector_constant(((1U << width) - 1) << part.first)}, placed, as_source(whole)});
  move_vector(placed.low, whole.low);
}

void Translator::write_result(Pair value, Pair registers) {
  const bool is_narrow = is_half(instruction_->info().result);
  if (instruction_->has_parts || (is_narrow && clears_high_half(instruction_->opcode, setting_.generation))) {
    write_part(value.low);
  } else if (is_narrow) {
    write_half(value.low, has_bit(instruction_->select, 3));
  } else if (defers_result_) {
    deferred_.push_back({value.low, registers.low, true});
  } else {
    move_vector(value.low, registers.low);
    if (registers.high != slot::unused) move_vector(value.high, registers.high);
  }
}

void Translator::translate_packed() {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  const ValueKind kind = info.result == ValueKind::f16x2 ? ValueKind::f16 : ValueKind::b16;
  std::array<Slot, 2> halves = {};
  for (const bool is_high : {false, true}) {
    const unsigned select = !is_high ? instruction.select : info.format == Format::vop3p ? instruction.select_high : 7;
    absl::InlinedVector<Pair, 4> operands;
    for (unsigned index = 0; index < info.operand_count; ++index) {
      operands.push_back(operand({.source = instruction.sources[index],
                                  .kind = kind,
                                  .is_high = has_bit(select, index),
                                  .negates = has_bit(is_high ? instruction.absolute : instruction.negate, index)}));
    }
    if (info.accumulates) operands.push_back(operand({instruction.result, kind, is_high}));
    const Pair raw = {new_vector(), kind == ValueKind::f16 ? new_vector() : slot::unused};
    compute(operands, raw);
    halves[is_high ? 1 : 0] = finish(as_source(raw), kind).low;
  }
  write_half(halves[0], false);
  write_half(halves[1], true);
}

/// Each operand is two registers, of which `op_sel` chooses one for each word of the result.
void Translator::translate_packed_singles() {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  const bool moves = instruction.opcode == v_pk_mov_b32;
  const ValueKind kind = moves ? ValueKind::b32 : ValueKind::f32;
  std::array<Slot, 2> words = {};
  for (const unsigned word : {0, 1}) {
    absl::InlinedVector<Pair, 4> operands;
    for (unsigned index = 0; index < info.operand_count; ++index) {
      if (moves && index != word) continue;
      Register source = instruction.sources[index];
      const bool is_register = source < source::zero || source >= reg::first_vector;
      if (has_bit(word == 0 || moves ? instruction.select : instruction.select_high, index)) {
        const bool is_negative = source > source::last_positive && source <= source::last_integer;
        source = is_register ? source + 1 : slot::constant(is_negative ? -1 : 0);
      }
      operands.push_back(operand({.source = source,
                                  .kind = kind,
                                  .negates = has_bit(word == 0 ? instruction.negate : instruction.absolute, index)}));
    }
    const Slot raw = new_vector();
    compute(operands, {raw, slot::unused});
    words[word] = finish({raw}, kind).low;
  }
  write_result({words[0], words[1]}, vector_pair(instruction.result, 2, true));
}

/// As its twin among the vector instructions, in one lane.
void Translator::translate_scalar_float() {
  const Instruction& given = *instruction_;
  const std::string name = "v" + std::string(given.info().name.substr(given.info().name.starts_with("v_s_") ? 3 : 1));
  Instruction twin = given;
  if (given.opcode == s_cvt_hi_f32_f16) twin.select = 1;
  twin.opcode = given.opcode == s_cvt_hi_f32_f16 ? v_cvt_f32_f16 : opcode_named(name);
  twin.sources[2] = given.info().accumulates ? given.result : source::literal;
  if (given.opcode == s_fmamk_f32) std::swap(twin.sources[1], twin.sources[2]);
  instruction_ = &twin;
  enabled_ = slot::constant(1);
  const OpcodeInfo& info = twin.info();
  absl::InlinedVector<Pair, 4> operands;
  for (unsigned index = 0; index < info.operand_count; ++index) operands.push_back(operand(reading_of(index)));
  if (info.accumulates) operands.push_back(operand({given.result, info.result}));
  const bool compares = info.result == ValueKind::mask;
  if (compares) operands.push_back({outcomes_of(info)});
  const Pair raw = {new_vector(), kernel_words(info.result) == 2 ? new_vector() : slot::unused};
  compute(operands, raw);
  const Pair value = finish(as_source(raw), info.result);
  const Pair result = compares ? Pair{source::scc, slot::unused} : scalar_result(given.result, 1);
  Step& step = add(steps::read_lane);
  step.sources[0] = value;
  step.result = result;
  step.immediate = warp_size;
  instruction_ = &given;
}

/// A multiply-add of floats, any of which may come from a half, as the result may go to one.
void Translator::translate_mixed() {
  const Instruction& instruction = *instruction_;
  std::array<Pair, 3> operands;
  for (unsigned index = 0; index < operands.size(); ++index) {
    Reading reading = reading_of(index);
    if (has_bit(instruction.select_high, index)) reading.kind = ValueKind::f16;
    operands[index] = operand(reading);
    if (reading.kind == ValueKind::f16) operands[index] = apply(float_kernel(v_cvt_f32_f16), {operands[index]});
  }
  const Slot sum = new_vector();
  compute(operands, {sum, slot::unused});
  if (instruction.opcode == v_fma_mix_f32) {
    write_result(finish({sum}, ValueKind::f32), vector_pair(instruction.result, 1, true));
  } else {
    const Pair wide = apply(float_kernel(v_cvt_f16_f32), {{sum}}, 2);
    write_half(finish(wide, ValueKind::f16).low, instruction.opcode == v_fma_mixhi_f16);
  }
}

}  // namespace heddle::emulator

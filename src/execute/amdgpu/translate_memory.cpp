// Loads, stores and atomics, and the counters that each counts on.

#include "execute/amdgpu/translator.h"

namespace heddle::emulator {
namespace {

bool has(const OpcodeInfo& info, std::string_view part) { return info.name.find(part) != std::string_view::npos; }

unsigned words_of(const OpcodeInfo& info) { return (info.access_bytes + 3) / 4; }

}  // namespace

/// The first of the registers that the instruction loads.
Slot Translator::loaded(unsigned count) {
  site_.loaded = {instruction_->result, static_cast<uint8_t>(count)};
  return use_vectors(instruction_->result, count, true);
}

void Translator::translate_scalar_load() {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  site_.counters = 1 << counter::scalar;
  if (info.access == MemoryAccess::none) {
    if (info.result == ValueKind::none) return;
    add(steps::read_clock).result = scalar_result(instruction.result, 2);
    site_.loaded = {instruction.result, 2};
    return;
  }
  if (instruction.result >= reg::null) throw Refusal("a scalar load cannot write this register");
  const Pair base = scalar_source(instruction.sources[0], ValueKind::b64);
  const Pair offset = scalar_source(instruction.sources[1], ValueKind::b32);
  Step& step = add(steps::load_scalars);
  step.sources = {base, offset};
  step.extends_sign = has(info, "_i8") || has(info, "_i16");
  step.immediate = instruction.immediate;
  step.result.low = use_scalars(instruction.result, words_of(info), true);
  site_.loaded = {instruction.result, static_cast<uint8_t>(words_of(info))};
  site_.is_coherent = instruction.is_coherent;
}

/// There are no caches, but some of these are counted.
void Translator::translate_cache_control() {
  const Opcode opcode = instruction_->opcode;
  if (opcode == Opcode::global_inv) site_.counters = 1 << counter::loads;
  if (opcode == Opcode::global_wb || opcode == Opcode::buffer_wbl2) site_.counters = 1 << counter_of_stores();
}

void Translator::find_address(Step& step) {
  const Instruction& instruction = *instruction_;
  const Format format = instruction.info().format;
  const Register vector_address = instruction.sources[0];
  const Register scalar_address = instruction.sources[3];
  const bool is_short = format == Format::ds || format == Format::scratch;
  if (vector_address != source::absent) {
    step.sources[0] = vector_pair(vector_address, is_short || scalar_address != source::absent ? 1 : 2);
  }
  step.sources[1] = scalar_source(scalar_address, is_short ? ValueKind::b32 : ValueKind::b64);
  const bool has_resource = instruction.resource != source::absent;
  if (setting_.generation == Generation::gfx10) {
    const Slot base = has_resource ? use_scalars(instruction.resource, 4, false) : slot::flat_scratch;
    site_.scratch_base = {base, static_cast<Slot>(base + 1)};
  }
  if (!has_resource && (format != Format::scratch || setting_.generation != Generation::gfx12)) return;
  // These addresses wrap, and a buffer's scalar offset counts the bytes of all lanes.
  Pair scalar =
      scalar_address == source::absent || scalar_address == reg::null ? Pair{} : fetch(scalar_address, ValueKind::b32);
  if (has_resource)
    scalar = apply(Opcode::v_lshrrev_b32, {{slot::constant(std::countr_zero(setting_.wave_size))}, scalar});
  step.sources = {
      apply(Opcode::v_add3_u32, {step.sources[0], scalar, {vector_constant(std::exchange(step.immediate, 0))}})};
}

void Translator::translate_access() {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  const bool is_shared = info.format == Format::ds;
  const bool returns =
      info.access == MemoryAccess::atomic && !is_shared ? instruction.returns : info.result != ValueKind::none;
  site_.is_coherent = instruction.is_coherent;
  site_.counters = (is_shared || info.format == Format::flat ? 1 << counter::shared : 0) |
                   (is_shared ? 0 : 1 << (returns ? counter::loads : counter_of_stores()));

  Step step{.run = info.access == MemoryAccess::load ? steps::load : steps::store,
            .site = &site_,
            .active = active(),
            .immediate = static_cast<uint32_t>(instruction.immediate),
            .half = half_,
            .extends_sign = has(info, "_i8") || has(info, "_i16"),
            .register_half = static_cast<uint8_t>(has(info, "d16_hi") ? 2
                                                  : has(info, "d16")  ? 1
                                                                      : 0)};
  find_address(step);
  if (info.access == MemoryAccess::atomic) {
    translate_atomic(step, returns);
  } else if (has(info, "2addr")) {
    translate_two_addresses(step);
  } else {
    if (returns) step.result.low = loaded(words_of(info));
    if (!returns) step.sources[2].low = use_vectors(instruction.sources[1], words_of(info), false);
    steps_.push_back(step);
  }
}

void Translator::translate_two_addresses(Step step) {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  const bool loads = info.access == MemoryAccess::load;
  const unsigned words = words_of(info);
  const Slot first_result = loads ? loaded(2 * words) : 0;
  if (loads) step.sources[0] = apply(Opcode::v_mov_b32, {step.sources[0]});  // The first load may overwrite it.
  for (unsigned which = 0; which < 2; ++which) {
    step.immediate = field(instruction.immediate, 8 * which, 8) * info.access_bytes * (has(info, "stride64") ? 64 : 1);
    if (loads) step.result.low = first_result + which * words;
    if (!loads) step.sources[2].low = use_vectors(instruction.sources[1 + which], words, false);
    steps_.push_back(step);
  }
}

void Translator::translate_atomic(Step step, bool returns) {
  const Instruction& instruction = *instruction_;
  const OpcodeInfo& info = instruction.info();
  const unsigned words = words_of(info);
  step.run = steps::update_atomically;
  step.atomic = atomic_function(instruction.opcode);
  if (step.atomic == nullptr) refuse();
  step.sources[2] = vector_pair(instruction.sources[1], words);
  if (info.operand_count == 3) step.sources[3] = vector_pair(instruction.sources[2], words);
  if (has(info, "cmpswap")) step.sources[3] = vector_pair(instruction.sources[1] + words, words);
  if (returns) step.result.low = loaded(words);
  if (returns && words == 2) step.result.high = step.result.low + 1;
  steps_.push_back(step);
}

}  // namespace heddle::emulator

// What every kind of instruction needs: registers, constants, temporaries, and the two halves of a wave of 64.
#include "execute/amdgpu/translator.h"

#include <fmt/format.h>

#include <algorithm>

#include "execute/amdgpu/dispatch.h"
#include "execute/amdgpu/kernels.h"
#include "ir/evaluate.h"

namespace heddle::emulator {
namespace {

/// The last is 1 / (2 pi), as the hardware has it.
constexpr std::array inline_floats = {0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0x1.45f306dc9c882p-3};

bool is_scalar_float(const OpcodeInfo& info) {
  const auto has = [&](std::string_view part) { return info.name.find(part) != std::string_view::npos; };
  return info.name.starts_with("v_s_") || (is_scalar_alu(info.format) && (has("_f32") || has("_f16")));
}

bool is_once_for_the_wave(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  return instruction.info().format <= Format::smem || is_scalar_float(instruction.info()) ||
         opcode == Opcode::v_readlane_b32 || opcode == Opcode::v_readfirstlane_b32 || opcode == Opcode::v_writelane_b32;
}

}  // namespace

bool Translator::translate(const Decoded& decoded) {
  const size_t first_step = steps_.size();
  if (decoded.second && setting_.wave_size != warp_size) refuse("dual issue in a wave of 64");
  const uint8_t halves = is_once_for_the_wave(decoded.first) ? 1 : setting_.wave_size / warp_size;
  defers_result_ = decoded.second && std::ranges::count(decoded.second->sources, decoded.first.result) != 0;
  for (half_ = 0; half_ < halves; ++half_) translate_half(decoded.first);
  half_ = 0;
  defers_result_ = false;
  if (decoded.second) translate_half(*decoded.second);

  for (const auto& [from, to, is_vector] : deferred_) {
    if (is_vector) {
      half_ = to >= reg::first_vector + slot::per_half ? 1 : 0;
      move_vector(from, to);
    } else {
      add_scalar(Opcode::s_mov_b32, {from}, {}, {to, slot::unused});
    }
  }
  if (site_.counters != 0) add(steps::issue);
  for (const Site::Use& use : site_.uses) {
    if (first_step < steps_.size() && (use.registers.first < reg::null || use.registers.first >= reg::first_vector)) {
      steps_[first_step].touched |= use.registers.summary();
    }
    if (!use.writes || !use.registers.overlaps({reg::exec, 2})) continue;
    add(steps::check_exec).sources[0] = whole_mask(reg::exec);
    ends_block_ = true;
  }
  return ends_block_;
}

void Translator::translate_half(const Instruction& instruction) {
  instruction_ = &instruction;
  const OpcodeInfo& info = instruction.info();
  if (info.format == Format::smem) {
    translate_scalar_load();
  } else if (is_scalar_float(info)) {
    translate_scalar_float();
  } else if (info.format < Format::smem) {
    translate_scalar();
  } else if (info.access != MemoryAccess::none) {
    translate_access();
  } else if (info.format > Format::ds) {
    translate_cache_control();
  } else if (!translate_cross_lane()) {
    translate_vector();
  }
  enabled_.reset();
}

Step& Translator::add(Handler run) {
  return steps_.emplace_back(Step{.run = run, .site = &site_, .active = active(), .half = half_});
}

Pair Translator::whole_mask(Register first) const {
  return {first, setting_.wave_size == warp_size ? source::zero : static_cast<Slot>(first + 1)};
}

void Translator::refuse(std::string_view what) { throw Refusal(fmt::format("the emulator does not support {}", what)); }

Slot Translator::use_vectors(Register first, unsigned count, bool writes) {
  if (first < reg::first_vector) throw Refusal("an operand must be a vector register");
  if (setting_.generation == Generation::gfx9 && count > 1 && first % 2 != 0)
    throw Refusal(fmt::format("a run of {} registers cannot start at {}", count, register_name(first)));
  if (first + count > reg::first_vector + setting_.vector_registers) {
    throw Refusal(fmt::format("{} is beyond the {} vector registers that the kernel's descriptor asks for",
                              register_name(first + count - 1), setting_.vector_registers));
  }
  if (half_ == 0) site_.uses.push_back({{first, static_cast<uint8_t>(count)}, writes});
  return first + half_ * slot::per_half;
}

Slot Translator::use_scalars(Register first, unsigned count, bool writes) {
  if (first < reg::vcc && first + count > setting_.scalar_registers) {
    throw Refusal(fmt::format("s{} is beyond the {} scalar registers that the kernel's descriptor asks for",
                              first + count - 1, setting_.scalar_registers));
  }
  const bool is_group_index =
      !writes && setting_.generation == Generation::gfx12 && (first == reg::group_x || first == reg::group_y_and_z);
  if (first + count > reg::first_trap && !is_group_index && (first < reg::m0 || first + count > source::zero))
    refuse(fmt::format("scalar register {}", first));
  if (first % std::min(std::bit_ceil(count), 4U) != 0)
    throw Refusal(fmt::format("a run of {} registers cannot start at s{}", count, first));
  if (half_ == 0) site_.uses.push_back({{first, static_cast<uint8_t>(count)}, writes});
  return first;
}

Pair Translator::vector_pair(Register first, unsigned count, bool writes) {
  const Slot low = use_vectors(first, count, writes);
  return {low, count > 1 ? static_cast<Slot>(low + 1) : writes ? slot::unused : source::zero};
}

Pair Translator::scalar_result(Register first, unsigned count) {
  if (count == 0 || first == reg::null) return {slot::unused, slot::unused};
  return {use_scalars(first, count, true), count > 1 ? static_cast<Slot>(first + 1) : slot::unused};
}

Pair Translator::scalar_source(Register source, ValueKind kind) {
  if (kind == ValueKind::none || source == reg::null || source == source::absent) return {};
  if (source == source::scc) return {source::scc};
  const unsigned count = size_of(kind);
  if (source < source::zero) {
    return {use_scalars(source, count, false), count > 1 ? static_cast<Slot>(source + 1) : source::zero};
  }
  return scalar_constant(constant_value(source, kind));
}

Pair Translator::scalar_constant(uint64_t bits) {
  const auto word = [&](uint32_t value) {
    if (value + 16 <= 80) return slot::constant(static_cast<int>(value));
    Step& step = add(steps::set_scalar);
    step.immediate = value;
    return step.result.low = new_scalar();
  };
  return {word(static_cast<uint32_t>(bits)), word(static_cast<uint32_t>(bits >> 32))};
}

Slot Translator::vector_constant(uint32_t bits) {
  if (bits + 16 <= 80) return slot::constant(static_cast<int>(bits));
  Step& step = add(steps::broadcast_immediate);
  step.immediate = bits;
  return step.result.low = new_vector();
}

uint64_t Translator::constant_value(Register source, ValueKind kind) const {
  const bool is_wide = size_of(kind) == 2;
  if (source >= source::zero && source <= source::last_integer) {
    const int64_t value = source <= source::last_positive ? source - source::zero : source::last_positive - source;
    return is_wide ? value : static_cast<uint32_t>(value);
  }
  if (source >= source::first_float && source <= source::last_float) {
    const bool is_half_float = kind == ValueKind::f16 || kind == ValueKind::f16x2;
    return float_bits(inline_floats[source - source::first_float], is_wide ? 64 : is_half_float ? 16 : 32);
  }
  if (source == source::literal) {
    const uint64_t literal = instruction_->literal;
    if (kind == ValueKind::f64) return literal << 32;
    const std::string_view name = instruction_->info().name;
    return is_wide && name.find("_i64") != std::string_view::npos ? sign_extend(literal, 32) : literal;
  }
  if (source != reg::shared_base && source != reg::private_base) refuse(fmt::format("source operand {}", source));
  return !is_wide ? 0 : source == reg::shared_base ? shared_aperture : private_aperture;
}

Step& Translator::add_kernel(Kernel kernel, std::span<const Pair> sources, Pair result, Slot flag) {
  const bool is_narrow = sources.size() <= 3 && result.high == slot::unused && flag == slot::unused &&
                         std::ranges::all_of(sources, [](Pair source) { return source.high == source::zero; });
  Step& step = add(is_narrow ? steps::compute_words : steps::compute_vector);
  step.kernel = kernel;
  std::ranges::copy(sources, step.sources.begin());
  step.result = result;
  step.flag = flag;
  return step;
}

Pair Translator::apply(Kernel kernel, std::initializer_list<Pair> sources, unsigned words) {
  const Pair result = {new_vector(), words == 2 ? new_vector() : slot::unused};
  add_kernel(kernel, sources, result);
  return {result.low, words == 2 ? result.high : source::zero};
}

Pair Translator::apply(Opcode opcode, std::initializer_list<Pair> sources) {
  return apply(integer_kernel(opcode), sources);
}

void Translator::move_vector(Slot from, Slot to) {
  add_kernel(integer_kernel(Opcode::v_mov_b32), std::array{Pair{from}}, {to, slot::unused});
}

Step& Translator::add_scalar(Opcode opcode, Pair a, Pair b, Pair result) {
  const ScalarFunction function = scalar_function(opcode);
  if (function == nullptr) refuse();
  Step& step = add(steps::compute_scalar);
  step.scalar = function;
  step.sources = {a, b};
  step.result = result;
  return step;
}

}  // namespace heddle::emulator

// Shuffles. Any can go through the crossbar of LDS, by an address for each lane. Those with a fixed pattern need no
// address, and those that stay within a row of 16 lanes, or read one lane for all, need only the vector unit.
#include <bit>
#include <optional>

#include "backend/amdgpu/alu.h"
#include "backend/amdgpu/context.h"
#include "ir/wide_waves.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;

constexpr uint32_t row_lanes = 16;

/// For each lane of the wave, the lane that it reads.
using Pattern = std::vector<uint32_t>;

/// Whether every lane reads the one that a function gives for it.
bool follows(const Pattern& pattern, const auto& source_of) {
  for (uint32_t lane = 0; lane < pattern.size(); ++lane) {
    if (pattern[lane] != source_of(lane)) return false;
  }
  return true;
}

/// What an integer is in one lane, if a few ops make it from the lane's number alone. Each takes one of `budget`.
std::optional<uint64_t> value_in_lane(const Function& function, Value value, uint32_t lane, int& budget) {
  if (function.is_constant(value)) return function.bits(value);
  if (is_lane_number(function, value)) return is_across_wide_wave(function, value) ? lane : lane % warp_size;
  if (--budget < 0 || !has(function.op(value), trait::evaluable)) return std::nullopt;
  std::array<uint64_t, 3> words = {};
  for (size_t position = 0; const Value operand : function.operands(value)) {
    const std::optional<uint64_t> word = value_in_lane(function, operand, lane, budget);
    if (!word) return std::nullopt;
    words[position++] = *word;
  }
  return evaluate(function.form(value), words[0], words[1], words[2]);
}

/// How far up the lanes read, if each reads either itself or the lane at one distance in its own row.
std::optional<int32_t> shift_in_rows(const Pattern& pattern) {
  int32_t distance = 0;
  for (uint32_t lane = 0; lane < pattern.size(); ++lane) {
    const auto own = static_cast<int32_t>(pattern[lane] - lane);
    if (own == 0) continue;
    if (pattern[lane] / row_lanes != lane / row_lanes || (distance != 0 && own != distance)) return std::nullopt;
    distance = own;
  }
  return distance != 0 ? std::optional(distance) : std::nullopt;
}

/// The control of DPP for a pattern in which every lane reads within its row.
std::optional<int32_t> row_control(const Pattern& pattern, const Architecture& architecture) {
  if (follows(pattern, [&](uint32_t lane) { return (lane & ~3U) | pattern[lane % 4] % 4; }))
    return pattern[0] | pattern[1] << 2 | pattern[2] << 4 | pattern[3] << 6;
  const uint32_t first = pattern[0];
  if (first >= row_lanes) return std::nullopt;
  const bool has_row_masks = architecture.generation >= Generation::gfx10;
  if (follows(pattern, [&](uint32_t lane) { return lane ^ first; })) {
    if (has_row_masks) return dpp::row_xor | first;
    if (first == row_lanes / 2) return dpp::row_rotate_up | first;
  }
  if (follows(pattern, [&](uint32_t lane) { return lane / row_lanes * row_lanes + first; }) && has_row_masks)
    return dpp::row_share | first;
  return std::nullopt;
}

/// The immediate of `ds_swizzle_b32`, which clears, sets and flips bits of a lane's number within its 32.
std::optional<int32_t> swizzle_control(const Pattern& pattern) {
  const uint32_t flipped = pattern[0] % warp_size;
  const uint32_t kept = (pattern[warp_size - 1] ^ flipped) % warp_size;
  if (!follows(pattern, [&](uint32_t lane) { return (lane & (kept | warp_size)) ^ flipped; })) return std::nullopt;
  return kept | flipped << 10;
}

class ShuffleSelector {
 public:
  ShuffleSelector(Selector& selector, Value instruction)
      : out_(selector),
        instruction_(instruction),
        mode_(static_cast<ShuffleMode>(selector.function[instruction].immediate())),
        lanes_(is_across_wide_wave(selector.function, instruction) ? 2 * warp_size : warp_size),
        distance_(field(2, 0)),
        clamp_(field(3, 0)),
        // The two warps of a wave are segments.
        segment_(narrow_op(out_, Op::bit_or, field(3, 8), Operand::constant(out_.machine.wave_size() - lanes_))),
        offered_(out_.in_bank(Bank::vector, operand(1))) {}

  void select() {
    // Whatever a cheaper way leaves unused is removed later.
    const Operand lane = lane_number(out_);
    Operand source = unclamped_source(lane);
    const bool stays_in_segment = mode_ == ShuffleMode::index || (mode_ == ShuffleMode::butterfly && is_whole());
    is_in_range_ = out_.constant_mask(true);
    if (!stays_in_segment || !clamp_.is_constant(lanes_ - 1)) {
      is_in_range_ =
          out_.mask_op(mode_ == ShuffleMode::up ? v_cmp_le_i32 : v_cmp_ge_i32, {in_segment(lane, clamp_), source});
      source = out_.choose(is_in_range_, source, lane);
    }
    std::optional<Operand> result = read_one_lane();
    if (const std::optional<Pattern> pattern = result ? std::nullopt : fixed_pattern())
      result = by_pattern(*pattern, lane, source);
    if (!result)
      result = out_.vector_op(ds_bpermute_b32, {narrow_op(out_, Op::shl, source, Operand::constant(2)), offered_});
    out_.define(instruction_, *result);
    out_.define(instruction_.plus(1), is_in_range_);
  }

 private:
  Operand operand(size_t position) { return out_.low(out_.function.operand(instruction_, position)); }
  Operand field(size_t position, unsigned first) { return bit_field_of(operand(position), first); }
  Operand bit_field_of(Operand word, unsigned first) {
    if (word.is_constant()) return Operand::constant(word.value >> first & (lanes_ - 1));
    return bit_field(out_, word, first, std::countr_zero(lanes_), false);
  }

  /// Whether the shuffle asks for no segments of its own.
  [[nodiscard]] bool is_whole() const { return segment_.is_constant(out_.machine.wave_size() - lanes_); }

  Operand in_segment(Operand lane, Operand position) {
    return segment_.is_constant(0) ? position : out_.vector_op(v_bfi_b32, {segment_, lane, position});
  }

  Operand unclamped_source(Operand lane) {
    switch (mode_) {
      case ShuffleMode::up: return narrow_op(out_, Op::sub, lane, distance_);
      case ShuffleMode::down: return narrow_op(out_, Op::add, lane, distance_);
      case ShuffleMode::butterfly: return narrow_op(out_, Op::bit_xor, lane, distance_);
      default: return in_segment(lane, distance_);
    }
  }

  std::optional<Operand> read_one_lane() {
    if (mode_ != ShuffleMode::index || !segment_.is_constant(0) || !clamp_.is_constant(lanes_ - 1) ||
        distance_.is_vector())
      return std::nullopt;
    return out_.scalar_op(v_readlane_b32, {offered_, distance_});
  }

  [[nodiscard]] std::optional<Pattern> fixed_pattern() const {
    if (!clamp_.is_constant() || !segment_.is_constant()) return std::nullopt;
    Pattern pattern(out_.machine.wave_size());
    for (uint32_t lane = 0; lane < pattern.size(); ++lane) {
      int budget = 64;
      const auto given = value_in_lane(out_.function, out_.function.operand(instruction_, 2), lane, budget);
      if (!given) return std::nullopt;
      const uint32_t distance = *given & (lanes_ - 1);
      const auto within = [&](uint32_t position) { return (lane & segment_.value) | (position & ~segment_.value); };
      const uint32_t source = mode_ == ShuffleMode::up          ? lane - distance
                              : mode_ == ShuffleMode::down      ? lane + distance
                              : mode_ == ShuffleMode::butterfly ? lane ^ distance
                                                                : within(distance);
      const bool is_in_range =
          mode_ == ShuffleMode::up ? lane >= within(clamp_.value) + distance : source <= within(clamp_.value);
      pattern[lane] = is_in_range ? source : lane;
    }
    return pattern;
  }

  Operand with_dpp(int32_t control) {
    const Operand result = out_.vector_temp();
    out_.emit(v_mov_b32, {result}, {offered_}, control).has_dpp = true;
    return result;
  }

  std::optional<Operand> by_pattern(const Pattern& pattern, Operand lane, Operand source) {
    if (const auto control = row_control(pattern, out_.architecture)) return with_dpp(*control);
    if (const std::optional<int32_t> shift = shift_in_rows(pattern)) {
      const Operand moves = distance_.is_constant() && (mode_ == ShuffleMode::up || mode_ == ShuffleMode::down)
                                ? is_in_range_
                                : out_.mask_op(v_cmp_ne_u32, {lane, source});
      return out_.choose(moves, with_dpp(*shift < 0 ? dpp::row_shift_up | -*shift : dpp::row_shift_down | *shift),
                         offered_);
    }
    const auto control = swizzle_control(pattern);
    if (!control) return std::nullopt;
    const Operand result = out_.vector_temp();
    out_.emit(ds_swizzle_b32, {result}, {offered_}, *control);
    return result;
  }

  Selector& out_;
  Value instruction_;
  ShuffleMode mode_;
  uint32_t lanes_;  ///< Of the warp or the wave that it looks across.
  Operand distance_;
  Operand clamp_;
  Operand segment_;
  Operand offered_;
  Operand is_in_range_;
};

}  // namespace

void select_shuffle(Selector& selector, Value instruction) { ShuffleSelector(selector, instruction).select(); }

}  // namespace heddle::amdgpu

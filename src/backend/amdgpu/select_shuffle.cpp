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
    if (!result && distance_.is_constant() && clamp_.is_constant() && segment_.is_constant()) result = by_pattern();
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

  [[nodiscard]] Pattern fixed_pattern() const {
    Pattern pattern(out_.machine.wave_size());
    for (uint32_t lane = 0; lane < pattern.size(); ++lane) {
      const auto within = [&](uint32_t position) { return (lane & segment_.value) | (position & ~segment_.value); };
      const uint32_t source = mode_ == ShuffleMode::up          ? lane - distance_.value
                              : mode_ == ShuffleMode::down      ? lane + distance_.value
                              : mode_ == ShuffleMode::butterfly ? lane ^ distance_.value
                                                                : within(distance_.value);
      const bool is_in_range =
          mode_ == ShuffleMode::up ? lane >= within(clamp_.value) + distance_.value : source <= within(clamp_.value);
      pattern[lane] = is_in_range ? source : lane;
    }
    return pattern;
  }

  Operand with_dpp(int32_t control) {
    const Operand result = out_.vector_temp();
    out_.emit(v_mov_b32, {result}, {offered_}, control).has_dpp = true;
    return result;
  }

  std::optional<Operand> by_pattern() {
    const Pattern pattern = fixed_pattern();
    if (const auto control = row_control(pattern, out_.architecture)) return with_dpp(*control);
    const bool shifts = mode_ == ShuffleMode::up || mode_ == ShuffleMode::down;
    const auto in_own_row = [&](uint32_t lane) { return lane / row_lanes * row_lanes + pattern[lane] % row_lanes; };
    if (shifts && follows(pattern, in_own_row)) {
      const int32_t direction = mode_ == ShuffleMode::up ? dpp::row_shift_up : dpp::row_shift_down;
      return out_.choose(is_in_range_, with_dpp(direction | static_cast<int32_t>(distance_.value)), offered_);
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

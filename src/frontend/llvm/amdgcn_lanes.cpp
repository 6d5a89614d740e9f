// Every way of moving data between lanes becomes a shuffle from a computed lane. The AMD back end finds the fixed
// patterns again.
#include "frontend/llvm/amdgcn_lanes.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "frontend/llvm/refusal.h"
#include "ir/wide_waves.h"

namespace heddle::importer {
namespace {

namespace intrinsic = llvm::Intrinsic;
using Words = llvm::ArrayRef<Value>;

class WaveImporter {
 public:
  WaveImporter(Builder& builder, bool is_wide) : builder_(builder), mask_(is_wide ? Type::b64 : Type::b32) {}

  Value import(intrinsic::ID id, Words x, Type result) {
    switch (id) {
      case intrinsic::amdgcn_wavefrontsize: return builder_.b32(width_of(mask_));
      case intrinsic::amdgcn_mbcnt_lo: return builder_.binary(Op::add, count_earlier(x[0], 0), x[1]);
      case intrinsic::amdgcn_mbcnt_hi:
        return mask_ == Type::b32 ? x[1] : builder_.binary(Op::add, count_earlier(x[0], warp_size), x[1]);
      case intrinsic::amdgcn_ballot:
        return builder_.resize(
            builder_.emit(Op::vote, mask_, {active(), x[0]}, 0, static_cast<uint32_t>(VoteMode::ballot)), result);
      case intrinsic::amdgcn_readlane: return from_lane(x[0], x[1]);
      case intrinsic::amdgcn_readfirstlane:
        return from_lane(
            x[0],
            builder_.resize(builder_.unary(Op::leading_zeros, builder_.unary(Op::bit_reverse, active())), Type::b32));
      case intrinsic::amdgcn_ds_bpermute: return from_lane(x[1], builder_.with_constant(Op::shr_u, x[0], 2));
      case intrinsic::amdgcn_ds_swizzle: return swizzle(x[0], bits(x[1]));
      case intrinsic::amdgcn_mov_dpp: return move_in_rows(builder_.constant(result, 0), x);
      case intrinsic::amdgcn_update_dpp: return move_in_rows(x[0], x.drop_front());
      default: return {};
    }
  }

 private:
  Value active() { return builder_.emit(Op::active_mask, mask_, {}); }
  Value own_lane() {
    return mask_ == Type::b32 ? builder_.special(Special::lane)
                              : builder_.resize(wide_lane_number(builder_), Type::b32);
  }
  Value lane_with(Op op, uint32_t constant) { return builder_.with_constant(op, own_lane(), constant); }
  [[nodiscard]] uint32_t bits(Value immediate) const {
    require_valid(builder_.function().is_constant(immediate), "a pattern of lanes is not a constant");
    return builder_.function().bits(immediate);
  }
  Value has_bit(Value word, Value position) {
    return builder_.with_constant(
        Op::ne, builder_.with_constant(Op::bit_and, builder_.binary(Op::shr_u, word, position), 1), 0);
  }

  /// How many bits of a word stand for lanes before this one, if its lowest stands for lane `first`.
  Value count_earlier(Value word, uint32_t first) {
    Value lanes = own_lane();
    if (mask_ == Type::b64) {
      const Value low = builder_.with_constant(Op::min_u, lanes, warp_size);
      lanes = first == 0 ? low : builder_.binary(Op::sub, lanes, low);
    }
    if (builder_.function().is_constant(word, UINT32_MAX)) return lanes;
    const Value earlier = builder_.invert(builder_.binary(Op::shl, builder_.b32(UINT32_MAX), lanes));
    return builder_.unary(Op::popcount, builder_.binary(Op::bit_and, word, earlier));
  }

  /// Word by word, from the lane of that number.
  Value from_lane(Value value, Value lane) {
    const Type type = builder_.type(value);
    const auto shuffle = [&](Value word) {
      const Value result =
          builder_.emit(Op::shuffle, Type::b32, {active(), word, lane, builder_.b32(width_of(mask_) - 1)}, 0,
                        static_cast<uint32_t>(ShuffleMode::index));
      builder_.function().add_result(result, Type::pred);
      return result;
    };
    const Value low = shuffle(builder_.resize(value, Type::b32));
    if (width_of(type) < 64) return builder_.resize(low, type);
    const Value high = shuffle(builder_.unary(Op::high_half, builder_.resize(value, Type::b64)));
    return builder_.resize(builder_.binary(Op::join, low, high), type);
  }

  /// The low bits of `position`, in the lane's own aligned group of that size.
  Value in_group(uint32_t size, Value position) {
    return builder_.binary(Op::bit_or, lane_with(Op::bit_and, ~(size - 1)),
                           builder_.with_constant(Op::bit_and, position, size - 1));
  }

  /// Two bits of the pattern choose for each lane of four.
  Value in_quad(uint32_t pattern) {
    const Value shift = builder_.with_constant(Op::shl, lane_with(Op::bit_and, 3), 1);
    return in_group(4, builder_.binary(Op::shr_u, builder_.b32(pattern & 0xff), shift));
  }

  Value swizzle(Value value, uint32_t pattern) {
    constexpr uint32_t by_quads = 0x8000;
    constexpr uint32_t first_rotation = 0xc000;
    if (pattern >= first_rotation) return {};
    const Value kept = lane_with(Op::bit_and, pattern | ~31U);
    const Value set = builder_.with_constant(Op::bit_or, kept, pattern >> 5 & 31);
    const Value source =
        pattern >= by_quads ? in_quad(pattern) : builder_.with_constant(Op::bit_xor, set, pattern >> 10 & 31);
    const Value moved = from_lane(value, source);
    return builder_.select(has_bit(active(), source), moved, builder_.constant(builder_.type(value), 0));
  }

  /// The lane that a control of DPP reads, and whether there is one. Without the second, there always is.
  struct Source {
    Value lane;
    Value exists;
  };

  Source shifted(uint32_t size, int32_t distance) {
    const Value position = builder_.with_constant(Op::add, lane_with(Op::bit_and, size - 1), distance);
    return {lane_with(Op::add, distance), builder_.with_constant(Op::lt_u, position, size)};
  }

  Source source_of(uint32_t control) {
    constexpr uint32_t row = 16;
    const uint32_t wave = width_of(mask_);
    const auto count = static_cast<int32_t>(control % row);
    if (control < 0x100) return {in_quad(control)};
    switch (control - count) {
      case 0x100: return shifted(row, count);
      case 0x110: return shifted(row, -count);
      case 0x120: return {in_group(row, lane_with(Op::sub, count))};
      case 0x150: return {in_group(row, builder_.b32(count))};
      case 0x160: return {lane_with(Op::bit_xor, count)};
      default: break;
    }
    switch (control) {
      case 0x130: return shifted(wave, 1);
      case 0x134: return {in_group(wave, lane_with(Op::add, 1))};
      case 0x138: return shifted(wave, -1);
      case 0x13c: return {in_group(wave, lane_with(Op::sub, 1))};
      case 0x140: return {lane_with(Op::bit_xor, row - 1)};
      case 0x141: return {lane_with(Op::bit_xor, row / 2 - 1)};
      case 0x142:
        return {builder_.with_constant(Op::sub, lane_with(Op::bit_and, ~(row - 1)), 1),
                builder_.binary(Op::le_u, builder_.b32(row), own_lane())};
      case 0x143: return {builder_.b32(warp_size - 1), builder_.binary(Op::le_u, builder_.b32(warp_size), own_lane())};
      default: return {};
    }
  }

  /// `x` is the value, the control, the masks of rows and of banks, and whether a lane with no source gets 0.
  Value move_in_rows(Value old, Words x) {
    const auto [lane, exists] = source_of(bits(x[1]));
    if (!lane) return {};
    const Value moved = from_lane(x[0], exists ? builder_.select(exists, lane, own_lane()) : lane);
    const Value is_active = has_bit(active(), lane);
    const Value result = builder_.select(exists ? builder_.binary(Op::bit_and, exists, is_active) : is_active, moved,
                                         bits(x[4]) != 0 ? builder_.constant(builder_.type(old), 0) : old);
    uint64_t written = 0;
    for (uint32_t each = 0; each < width_of(mask_); ++each)
      written |= uint64_t{bits(x[2]) >> each / 16 & bits(x[3]) >> each / 4 % 4 & 1} << each;
    if (std::popcount(written) == static_cast<int>(width_of(mask_))) return result;
    return builder_.select(has_bit(builder_.constant(mask_, written), own_lane()), result, old);
  }

  Builder& builder_;
  Type mask_;
};

}  // namespace

Value import_across_lanes(Builder& builder, intrinsic::ID id, Words arguments, Type result, bool is_wide) {
  return WaveImporter(builder, is_wide).import(id, arguments, result);
}

}  // namespace heddle::importer

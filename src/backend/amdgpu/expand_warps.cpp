// A wave of 64 lanes holds two warps, which get different answers from a vote or from `active_mask`. Written as each
// lane's half of the wave's answer, those are divergent for every analysis, as they must be. Shuffles are divergent
// anyway, and selection keeps them within their warp.
#include <fmt/format.h>

#include "backend/amdgpu/expansions.h"
#include "ir/wide_waves.h"
#include "support/error.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

bool is_across_warp(const Function& function, Value value) {
  const Op op = function.op(value);
  return (op == Op::vote || op == Op::active_mask || is_lane_number(function, value)) &&
         !is_across_wide_wave(function, value);
}

Value lane_bits(Builder& builder, uint32_t bits) {
  return builder.with_constant(Op::bit_and, builder.resize(wide_lane_number(builder), Type::b32), bits);
}

Value own_half(Builder& builder, Value mask) {
  return builder.resize(builder.binary(Op::shr_u, mask, lane_bits(builder, warp_size)), Type::b32);
}

Value widen_vote(Builder& builder, Value vote) {
  const auto at = builder.function()[vote];
  const auto ballot = [&](bool opinion) {
    const Value lanes = builder.emit(Op::vote, Type::b64,
                                     {builder.b64(UINT64_MAX), opinion ? at.words[1] : builder.invert(at.words[1])}, 0,
                                     static_cast<uint32_t>(VoteMode::ballot));
    return builder.binary(Op::bit_and, own_half(builder, lanes), at.words[0]);
  };
  const auto nobody = [&](bool opinion) { return builder.with_constant(Op::eq, ballot(opinion), 0); };
  switch (static_cast<VoteMode>(at.immediate())) {
    case VoteMode::all: return nobody(false);
    case VoteMode::any: return builder.with_constant(Op::ne, ballot(true), 0);
    case VoteMode::uniform: {
      const Value all = nobody(false);
      return builder.binary(Op::bit_or, all, nobody(true));
    }
    default: return ballot(true);
  }
}

Value widen(Builder& builder, Value value) {
  switch (builder.function().op(value)) {
    case Op::vote: return widen_vote(builder, value);
    case Op::active_mask: return own_half(builder, builder.emit(Op::active_mask, Type::b64, {}));
    default: return lane_bits(builder, warp_size - 1);
  }
}

}  // namespace

void check_wave_width(const Module& module, const Chip& chip) {
  if (chip.waves.wave_size == warp_size)
    refuse_wide_waves(module, fmt::format("on {}, whose waves have 32", chip.name));
}

bool widen_warps(Function& function) {
  if (!any_instruction(function, [&](Value value) { return is_across_warp(function, value); })) return false;
  Rewriter rewriter(function);
  rewriter.run(
      [&](Value value) { return is_across_warp(function, value) && rewriter.replace(value, widen(rewriter, value)); });
  return true;
}

}  // namespace heddle::amdgpu

#include "ir/wide_waves.h"

#include <fmt/format.h>

#include "support/error.h"

namespace heddle {

bool is_lane_number(const Function& function, Value instruction) {
  return function.op(instruction) == Op::special &&
         static_cast<Special>(function[instruction].immediate()) == Special::lane;
}

bool is_across_wide_wave(const Function& function, Value instruction) {
  const Op op = function.op(instruction);
  if (op == Op::shuffle || op == Op::vote) return function.type(function.operand(instruction, 0)) == Type::b64;
  return (op == Op::active_mask || op == Op::special) && function.type(instruction) == Type::b64;
}

Value wide_lane_number(Builder& builder) {
  return builder.emit(Op::special, Type::b64, {}, 0, static_cast<uint32_t>(Special::lane));
}

void refuse_wide_waves(const Module& module, std::string_view where) {
  for (const Function& function : module.functions) {
    for (const Block& block : function.blocks) {
      for (const Value value : block.body) {
        if (!is_across_wide_wave(function, value)) continue;
        throw InputError(
            module.position(function.location(value)),
            fmt::format("an operation across the 64 lanes of a wave is not supported {} (in function '{}')", where,
                        function.signature.name));
      }
    }
  }
}

}  // namespace heddle

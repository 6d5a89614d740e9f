// The PTX instructions that warp-level code uses and that have no ops: `match`, `redux` and `elect` as votes and
// shuffles, `fns` as arithmetic, and hints as nothing.
#include <functional>
#include <optional>

#include "backend/amdgpu/expansions.h"
#include "transform/normalise.h"
#include "transform/rewrite.h"

namespace heddle::amdgpu {
namespace {

/// A result of an instruction is one of these, by its type.
struct Answer {
  Value word;
  Value flag;
};

std::optional<Op> reduction_of(const Opaque& opaque) {
  if (opaque.has("f32")) return std::nullopt;
  if (opaque.has("min")) return opaque.has("s32") ? Op::min_s : Op::min_u;
  if (opaque.has("max")) return opaque.has("s32") ? Op::max_s : Op::max_u;
  return opaque.has("add") ? Op::add : opaque.has("and") ? Op::bit_and : opaque.has("or") ? Op::bit_or : Op::bit_xor;
}

class WarpExpander {
 public:
  /// The vote is what `refuse_split_exchanges` sees. The shuffles then involve only lanes that are there.
  WarpExpander(Builder& builder, Value mask)
      : builder_(builder),
        function_(builder.function()),
        members_(builder.emit(Op::vote, Type::b32, {mask, builder.constant(Type::pred, 1)}, 0,
                              static_cast<uint32_t>(VoteMode::ballot))) {}

  Answer elect() {
    const Value leader = first_member();
    return {leader, builder_.binary(Op::eq, leader, builder_.special(Special::lane))};
  }

  Answer match(Value value, bool wants_all) {
    const Value alike =
        builder_.binary(Op::bit_and, members_, fold_lanes(builder_.b32(0), [&](Value found, Value lane) {
                          const Value is_same = builder_.binary(Op::eq, value, read(ShuffleMode::index, value, lane));
                          return builder_.binary(Op::bit_or, found,
                                                 builder_.binary(Op::shl, builder_.resize(is_same, Type::b32), lane));
                        }));
    const Value are_all = builder_.binary(Op::eq, alike, members_);
    return {wants_all ? builder_.select(are_all, alike, builder_.b32(0)) : alike, are_all};
  }

  /// A whole warp takes five steps, and any other set of lanes a loop.
  Answer reduce(Op op, Value value) {
    const BlockId whole = function_.add_block();
    const BlockId partial = function_.add_block();
    const BlockId done = function_.add_block();
    builder_.branch(builder_.with_constant(Op::eq, members_, UINT32_MAX), {whole}, {partial});
    builder_.block = whole;
    Value total = value;
    for (uint32_t distance = 1; distance < warp_size; distance *= 2)
      total = builder_.binary(op, total, read(ShuffleMode::butterfly, total, builder_.b32(distance)));
    builder_.jump(done, {total});
    builder_.block = partial;
    const Value own = builder_.binary(Op::shl, builder_.b32(1), builder_.special(Special::lane));
    const Value others = builder_.binary(Op::bit_and, members_, builder_.invert(own));
    total = fold_lanes(value, [&](Value so_far, Value lane) {
      const Value counts = builder_.resize(builder_.binary(Op::shr_u, others, lane), Type::pred);
      return builder_.select(counts, builder_.binary(op, so_far, read(ShuffleMode::index, value, lane)), so_far);
    });
    builder_.jump(done, {total});
    builder_.block = done;
    return {function_.add_parameter(done, Type::b32)};
  }

 private:
  Value first_member() { return builder_.unary(Op::leading_zeros, builder_.unary(Op::bit_reverse, members_)); }

  Value read(ShuffleMode mode, Value value, Value lane) {
    if (builder_.type(value) == Type::b64) {
      const Value low = read(mode, builder_.resize(value, Type::b32), lane);
      return builder_.binary(Op::join, low, read(mode, builder_.unary(Op::high_half, value), lane));
    }
    const Value active = builder_.emit(Op::active_mask, Type::b32, {});
    const Value result = builder_.emit(Op::shuffle, Type::b32, {active, value, lane, builder_.b32(warp_size - 1)}, 0,
                                       static_cast<uint32_t>(mode));
    function_.add_result(result, Type::pred);
    return result;
  }

  /// A loop over the numbers of all lanes.
  Value fold_lanes(Value start, const std::function<Value(Value, Value)>& step) {
    const BlockId loop = function_.add_block();
    const BlockId done = function_.add_block();
    builder_.jump(loop, {start, builder_.b32(0)});
    builder_.block = loop;
    const Value so_far = function_.add_parameter(loop, Type::b32);
    const Value lane = function_.add_parameter(loop, Type::b32);
    const Value result = step(so_far, lane);
    const Value next = builder_.with_constant(Op::add, lane, 1);
    builder_.branch(builder_.with_constant(Op::lt_u, next, warp_size), {loop, {result, next}}, {done});
    builder_.block = done;
    return result;
  }

  Builder& builder_;
  Function& function_;
  Value members_;
};

/// `fns`: the position of the nth set bit from `base` on, or backwards from it if n is negative. -1 if there is none.
Value find_nth_set_bit(Builder& builder, Value mask, Value base, Value n) {
  const Value goes_down = builder.with_constant(Op::lt_s, n, 0);
  const Value flip = builder.select(goes_down, builder.b32(warp_size - 1), builder.b32(0));
  Value position = builder.binary(Op::bit_xor, base, flip);
  Value bits =
      builder.binary(Op::shr_u, builder.select(goes_down, builder.unary(Op::bit_reverse, mask), mask), position);
  // 0 asks for the base itself.
  bits = builder.select(builder.with_constant(Op::eq, n, 0), builder.with_constant(Op::bit_and, bits, 1), bits);
  Value wanted = builder.with_constant(Op::max_u, builder.unary(Op::abs, n), 1);
  const Value exists = builder.binary(Op::le_u, wanted, builder.unary(Op::popcount, bits));
  for (uint32_t width = warp_size / 2; width != 0; width /= 2) {
    const Value count = builder.unary(Op::popcount, builder.with_constant(Op::bit_and, bits, (1U << width) - 1));
    const Value is_beyond = builder.binary(Op::lt_u, count, wanted);
    const Value step = builder.select(is_beyond, builder.b32(width), builder.b32(0));
    wanted = builder.select(is_beyond, builder.binary(Op::sub, wanted, count), wanted);
    bits = builder.binary(Op::shr_u, bits, step);
    position = builder.binary(Op::add, position, step);
  }
  return builder.select(exists, builder.binary(Op::bit_xor, position, flip), builder.b32(UINT32_MAX));
}

/// `nanosleep` may sleep for no time at all.
bool is_hint(const Opaque& opaque) { return opaque.opcode() == "nanosleep" || opaque.opcode().starts_with("prefetch"); }

bool is_expanded(const Module& module, const Function& function, Value value) {
  if (!is_opaque(function.op(value))) return false;
  const Opaque& opaque = module.opaque(function[value]);
  const std::string_view opcode = opaque.opcode();
  const size_t operands = function.operands(value).size();
  if (opcode == "match" || (opcode == "redux" && reduction_of(opaque))) return operands == 2;
  return is_hint(opaque) || (opcode == "elect" && operands == 1) || (opcode == "fns" && operands == 3);
}

void expand(const Module& module, Rewriter& rewriter, Value value) {
  const Function& function = rewriter.function();
  const Opaque& opaque = module.opaque(function[value]);
  if (is_hint(opaque)) return;
  if (opaque.opcode() == "fns") {
    const auto word = [&](size_t position) { return rewriter.resize(function.operand(value, position), Type::b32); };
    const std::array words = {word(0), word(1), word(2)};
    rewriter.replace(value,
                     rewriter.resize(find_nth_set_bit(rewriter, words[0], words[1], words[2]), function.type(value)));
    return;
  }
  // Its literals have 64 bits, whatever they stand for.
  const Value offered = rewriter.resize(function.operand(value, 0), opaque.has("b64") ? Type::b64 : Type::b32);
  WarpExpander warp(rewriter, rewriter.resize(function.operands(value).back(), Type::b32));
  const Answer answer = opaque.opcode() == "elect"   ? warp.elect()
                        : opaque.opcode() == "match" ? warp.match(offered, opaque.has("all"))
                                                     : warp.reduce(*reduction_of(opaque), offered);
  for (const Value result : function.results(value)) {
    const Type type = function.type(result);
    rewriter.replace(result, type == Type::pred ? answer.flag : rewriter.resize(answer.word, type));
  }
}

}  // namespace

bool expand_warp_instructions(const Module& module, Function& function) {
  if (!any_instruction(function, [&](Value value) { return is_expanded(module, function, value); })) return false;
  Rewriter rewriter(function);
  rewriter.run([&](Value value) {
    if (!is_expanded(module, function, value)) return false;
    expand(module, rewriter, value);
    return true;
  });
  normalise_control_flow(function);
  return true;
}

}  // namespace heddle::amdgpu

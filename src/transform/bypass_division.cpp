// Gives 64-bit divisions a 32-bit fast path, taken when the operands fit. A wide division costs about six times a
// narrow one, and most are index arithmetic on small numbers. What fits gives a quotient and a remainder that fit, so a
// chain of divisions, as when an index is split into coordinates, has one test.
#include "analysis/ranges.h"
#include "transform/division.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// A quotient or a remainder that the chain computes.
struct Step {
  Value value;
  Op op;
  Value dividend;
  Value divisor;
  Value quotient;  ///< For a remainder that is made from its quotient.
};

class Bypass {
 public:
  Bypass(const Module& module, Function& function)
      : function_(function),
        facts_(compute_ranges(module, function)),
        is_pending_(function.value_count()),
        replacements_(function) {}

  bool run() {
    for (const BlockId block : function_.blocks.ids()) split(block);
    replacements_.apply(function_);
    normalise_control_flow(function_);
    return !replacements_.empty();
  }

 private:
  static constexpr size_t window = 64;

  [[nodiscard]] bool may_be_narrow(Value value) const {
    const auto may_fit = [&](Value operand) { return facts_[operand].unsigned_low() <= UINT32_MAX; };
    return is_division(function_.op(value)) && function_.type(value) == Type::b64 &&
           !function_.is_constant(function_.operand(value, 1)) &&
           std::ranges::all_of(function_.operands(value), may_fit);
  }

  void split(BlockId block) {
    Builder builder(function_, block);
    const ValueList body = std::exchange(function_.blocks[block].body, {});
    Terminator terminator = std::move(function_.blocks[block].terminator);
    for (const Value value : body) is_pending_[value] = 1;
    for (size_t position = 0; position < body.size(); ++position) {
      const Value value = body[position];
      if (is_pending_[value] == 0) continue;
      if (may_be_narrow(value)) {
        builder.location = function_.location(value);
        gather_chain(builder, std::span(body).subspan(position, std::min(window, body.size() - position)));
        branch_on_width(builder);
      } else {
        place(builder, value);
      }
    }
    function_.blocks[builder.block].terminator = std::move(terminator);
  }

  void place(Builder& builder, Value value) {
    builder.place(value);
    is_pending_[value] = 0;
  }

  [[nodiscard]] const Step* step_of(Value value) const {
    const auto found = std::ranges::find(chain_, value, &Step::value);
    return found != chain_.end() ? &*found : nullptr;
  }

  /// Whether a value exists before the chain, or can be brought there cheaply, which is then done.
  bool bring_forward(Builder& builder, Value value, int depth = 3) {
    if (step_of(value) != nullptr) return false;
    if (function_.op(value) == Op::result) return is_pending_[function_.operand(value, 0)] == 0;
    if (is_pending_[value] == 0) return true;
    const Op op = function_.op(value);
    const bool reads_argument =
        op == Op::load && function_.type(function_.operand(value, 0)) == Type::parameter_address;
    if (depth == 0 || (!reads_argument && op != Op::offset && op != Op::sext && op != Op::zext) ||
        !std::ranges::all_of(function_.operands(value),
                             [&](Value part) { return bring_forward(builder, part, depth - 1); }))
      return false;
    place(builder, value);
    return true;
  }

  /// The step for `x - quotient * divisor`.
  [[nodiscard]] std::optional<Step> as_remainder(Value value) const {
    if (function_.op(value) != Op::sub || function_.op(function_.operand(value, 1)) != Op::mul) return {};
    const auto [a, b, unused] = function_[function_.operand(value, 1)].words;
    for (const Step& step : chain_) {
      if (!is_remainder(step.op) && step.dividend == function_.operand(value, 0) &&
          std::minmax(a, b) == std::minmax(step.value, step.divisor))
        return Step{value, Op::rem_u, step.dividend, step.divisor, step.value};
    }
    return {};
  }

  void gather_chain(Builder& builder, std::span<const Value> instructions) {
    chain_.clear();
    for (const Value value : instructions) {
      if (is_pending_[value] == 0) continue;
      const auto [x, divisor, unused] = function_[value].words;
      const bool continues = chain_.empty() || step_of(x) != nullptr || x == chain_[0].dividend;
      if (const auto remainder = as_remainder(value)) {
        chain_.push_back(*remainder);
      } else if (may_be_narrow(value) && continues && bring_forward(builder, divisor)) {
        chain_.push_back({value, function_.op(value), x, divisor});
      }
    }
    for (const Step& step : chain_) is_pending_[step.value] = 0;
  }

  /// Operands below 2^32 are not negative, so unsigned divisions serve the signed ops too.
  ValueList compute(Builder& builder, Type type) const {
    ValueList results;
    const auto operand = [&](Value value) {
      const Step* step = step_of(value);
      return step != nullptr ? results[step - chain_.data()] : builder.resize(value, type);
    };
    for (const Step& step : chain_) {
      const Value x = operand(step.dividend);
      const Value divisor = operand(step.divisor);
      const Op narrow = is_remainder(step.op) ? Op::rem_u : Op::div_u;
      results.push_back(step.quotient ? remainder_from(builder, x, divisor, operand(step.quotient))
                                      : builder.binary(type == Type::b64 ? step.op : narrow, x, divisor));
    }
    for (Value& result : results) result = builder.resize(result, Type::b64);
    return results;
  }

  void branch_on_width(Builder& builder) {
    const BlockId narrow = function_.add_block();
    const BlockId wide = function_.add_block();
    const BlockId after = function_.add_block();
    Value high_bits = builder.unary(Op::high_half, chain_[0].dividend);
    for (const Step& step : chain_)
      high_bits = builder.binary(Op::bit_or, high_bits, builder.unary(Op::high_half, step.divisor));
    builder.branch(builder.with_constant(Op::eq, high_bits, 0), {narrow}, {wide});
    builder.block = narrow;
    builder.jump(after, compute(builder, Type::b32));
    builder.block = wide;
    builder.jump(after, compute(builder, Type::b64));
    builder.block = after;
    for (const Step& step : chain_) replacements_.add(step.value, function_.add_parameter(after, Type::b64));
  }

  Function& function_;
  FactTable facts_;
  IdVector<Value, uint8_t> is_pending_;  ///< In the block being split, and not placed yet.
  std::vector<Step> chain_;
  Replacements replacements_;
};

}  // namespace

bool bypass_wide_division(Module& module, Function& function) {
  const auto is_wide = [&](Value value) { return function.type(value) == Type::b64; };
  return has_division(function, is_wide) && Bypass(module, function).run();
}

}  // namespace heddle

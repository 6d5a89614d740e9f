// Finds bit reversals and 64-bit byte swaps, however their shifts and masks are arranged, by following where each bit
// of a value comes from. `permutes` finds the byte swaps of 32 bits.
#include <algorithm>

#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// A value whose bits are each zero or a bit of one source.
struct Arrangement {
  static constexpr uint8_t zero = 0xff;

  std::array<uint8_t, 64> from;
  uint32_t steps = 0;  ///< The instructions that made it.
};

class ReversalRecognition {
 public:
  explicit ReversalRecognition(Function& function)
      : function_(function), sources_(function.value_count()), merges_(function.value_count()), rewriter_(function) {}

  bool run() {
    return rewriter_.run_on_originals([&](Value value) {
      const Instruction instruction = function_[value];
      if (moves_bits(instruction)) {
        sources_[value] = source_of(instruction.words[0]);
        if (instruction.op == Op::funnel_left || instruction.op == Op::permute) recognise(value);
      } else if (merges_bits(instruction)) {
        merge(value);
      }
    });
  }

 private:
  static constexpr int depth_limit = 70;  ///< A loop may shift its input once for each bit.
  static constexpr uint32_t fewest_steps = 5;

  [[nodiscard]] Value source_of(Value value) const { return sources_[value] ? sources_[value] : value; }

  [[nodiscard]] bool moves_bits(const Instruction& instruction) const {
    const auto [a, b, c] = instruction.words;
    switch (instruction.op) {
      case Op::zext:
      case Op::trunc:
      case Op::high_half: return true;
      case Op::shl:
      case Op::shr_u:
      case Op::bit_and: return function_.is_constant(b);
      case Op::funnel_left: return a == b && function_.is_constant(c);
      case Op::permute:
        return (a == b || function_.is_constant(b, 0)) && function_.is_constant(c) && (function_.bits(c) & 0x8888) == 0;
      default: return false;
    }
  }

  [[nodiscard]] bool merges_bits(const Instruction& instruction) const {
    const Op op = instruction.op;
    return (op == Op::bit_or || op == Op::bit_xor || op == Op::add || op == Op::join ||
            (op == Op::funnel_left && function_.is_constant(instruction.words[2]))) &&
           source_of(instruction.words[0]) == source_of(instruction.words[1]);
  }

  /// What an instruction that only moves bits makes of one operand, with 0 for the other. It is run on each bit of the
  /// positions in turn, and once on which bits are present.
  [[nodiscard]] Arrangement moved(Value value, const Arrangement& operand, Value input) const {
    constexpr unsigned planes = 7;
    std::array<uint64_t, planes> outputs = {};
    for (unsigned plane = 0; plane < planes; ++plane) {
      uint64_t bits = 0;
      for (unsigned bit = 0; bit < 64; ++bit) bits |= uint64_t{~operand.from[bit] >> plane & 1U} << bit;
      std::array<uint64_t, 3> operands = {};
      std::ranges::transform(function_.operands(value), operands.begin(), [&](Value word) {
        return word == input ? bits : function_.is_constant(word) ? function_.bits(word) : 0;
      });
      outputs[plane] = evaluate(function_.form(value), operands[0], operands[1], operands[2]);
    }
    Arrangement result{.steps = operand.steps + 1};
    for (unsigned bit = 0; bit < 64; ++bit) {
      result.from[bit] = (outputs[planes - 1] >> bit & 1) != 0 ? 63 : Arrangement::zero;
      for (unsigned plane = 0; plane + 1 < planes; ++plane) result.from[bit] ^= (outputs[plane] >> bit & 1) << plane;
    }
    return result;
  }

  [[nodiscard]] std::optional<Arrangement> arrangement_of(Value value, int depth = depth_limit) const {
    if (merges_[value]) return arrangements_[merges_[value]];
    if (sources_[value]) {
      const Value input = function_.operand(value, 0);
      const auto operand = depth == 0 ? std::nullopt : arrangement_of(input, depth - 1);
      return operand ? std::optional(moved(value, *operand, input)) : std::nullopt;
    }
    Arrangement own;
    for (uint8_t bit = 0; bit < 64; ++bit)
      own.from[bit] = bit < width_of(function_.type(value)) ? bit : Arrangement::zero;
    return own;
  }

  /// Two rotations always overlap, and hashes are full of those.
  [[nodiscard]] bool is_dense(Value value) const { return !sources_[value] || function_.op(value) == Op::funnel_left; }

  void merge(Value value) {
    const auto [a, b, unused] = function_[value].words;
    const Op op = function_.op(value);
    if (a == b || (op != Op::join && op != Op::funnel_left && (is_dense(a) || is_dense(b)) && op != Op::bit_or)) return;
    const auto first = arrangement_of(a);
    const auto second = arrangement_of(b);
    if (!first || !second) return;
    Arrangement all = moved(value, *first, a);
    const Arrangement rest = moved(value, *second, b);
    for (unsigned bit = 0; bit < 64; ++bit) {
      if (all.from[bit] != Arrangement::zero && rest.from[bit] != Arrangement::zero) return;
      all.from[bit] &= rest.from[bit];
    }
    all.steps = std::max(all.steps, rest.steps) + 1;
    sources_[value] = source_of(a);
    merges_[value] = arrangements_.add(all);
    recognise(value);
  }

  void recognise(Value value) {
    if (!merges_[value] && !merges_[function_.operand(value, 0)]) return;
    const std::optional<Arrangement> bits = arrangement_of(value);
    if (!bits || bits->steps < fewest_steps || !is_bits(function_.type(source_of(value)))) return;
    Value simpler = as_bit_reversal(*bits, source_of(value), function_.type(value));
    if (!simpler && function_.type(value) == Type::b64) simpler = as_byte_permutes(*bits, source_of(value));
    if (simpler) rewriter_.replace(value, simpler);
  }

  Value as_bit_reversal(const Arrangement& bits, Value source, Type type) {
    uint64_t present = 0;
    int mirror = -1;  // The sum of each bit's old and new position.
    for (int bit = 0; bit < 64; ++bit) {
      if (bits.from[bit] == Arrangement::zero) continue;
      if (mirror >= 0 && mirror != bit + bits.from[bit]) return {};
      mirror = bit + bits.from[bit];
      present |= uint64_t{1} << bit;
    }
    constexpr int fewest_bits = 4;
    if (std::popcount(present) < fewest_bits) return {};
    const Type wide = type == Type::b64 || function_.type(source) == Type::b64 ? Type::b64 : Type::b32;
    const int excess = static_cast<int>(width_of(wide)) - 1 - mirror;
    const Value reversed = rewriter_.unary(Op::bit_reverse, rewriter_.resize(source, wide));
    const Value placed = rewriter_.with_constant(excess >= 0 ? Op::shr_u : Op::shl, reversed, std::abs(excess));
    return rewriter_.resize(rewriter_.with_constant(Op::bit_and, placed, present), type);
  }

  Value as_byte_permutes(const Arrangement& bits, Value source) {
    uint32_t selectors = 0;
    for (unsigned bit = 0; bit < 64; ++bit) {
      const unsigned byte = bits.from[bit & ~7U] / 8;
      if (bits.from[bit] == Arrangement::zero || bits.from[bit] != 8 * byte + bit % 8) return {};
      selectors |= byte << bit / 8 * 4;
    }
    const Value low = rewriter_.resize(source, Type::b32);
    const Value high = rewriter_.unary(Op::high_half, rewriter_.resize(source, Type::b64));
    const Value first = rewriter_.ternary(Op::permute, low, high, rewriter_.b32(selectors & 0xffff));
    return rewriter_.binary(Op::join, first, rewriter_.ternary(Op::permute, low, high, rewriter_.b32(selectors >> 16)));
  }

  Function& function_;
  IdVector<Value, Value> sources_;  ///< Invalid for a value that is its own source.
  IdVector<Value, Id<Arrangement>> merges_;
  IdVector<Id<Arrangement>, Arrangement> arrangements_;
  Rewriter rewriter_;
};

}  // namespace

bool recognise_reversals(Module& /*module*/, Function& function) { return ReversalRecognition(function).run(); }

}  // namespace heddle

// An op on an odd width extends its operands to whole words, and cuts the result back. An op on several words is
// done as on paper.
#include "frontend/llvm/integers.h"

#include <algorithm>
#include <numeric>

namespace heddle::importer {
namespace {

bool fills_its_words(unsigned width) { return is_native(width) || width % 64 == 0; }

bool is_signed_op(Op op) {
  return op == Op::div_s || op == Op::rem_s || op == Op::min_s || op == Op::max_s || op == Op::shr_s ||
         op == Op::lt_s || op == Op::le_s;
}

Op unsigned_comparison(Op op) {
  if (op == Op::lt_s) return Op::lt_u;
  return op == Op::le_s ? Op::le_u : op;
}

}  // namespace

Scalar Integers::constant(unsigned width, llvm::ArrayRef<uint64_t> words) const {
  Scalar result{width};
  for (unsigned word = 0; word < word_count(width); ++word) {
    const uint64_t bits = word < words.size() ? words[word] & low_mask(width - 64 * word) : 0;
    result.words.push_back(builder_->constant(word_type(width), bits));
  }
  return result;
}

Scalar Integers::filled(const Scalar& a, bool is_signed) {
  if (a.width == 1) return scalar(builder_->resize(a.value(), Type::b32, is_signed));
  Scalar result{width_of(word_type(a.width)) * word_count(a.width), a.words};
  if (const unsigned spare = result.width - a.width; is_signed && spare != 0) {
    Value& top = result.words.back();
    top = builder_->with_constant(Op::shr_s, builder_->with_constant(Op::shl, top, spare), spare);
  }
  return result;
}

Scalar Integers::resize(const Scalar& a, unsigned width, bool is_signed) {
  if (a.width == width) return a;
  is_signed = is_signed && width > a.width;
  Scalar result{width, is_signed && a.width != 1 ? filled(a, true).words : a.words};
  result.words.truncate(std::min<size_t>(result.words.size(), word_count(width)));
  result.words.back() = builder_->resize(result.words.back(), word_type(width), is_signed);
  if (result.words.size() < word_count(width)) {
    const Value fill = is_signed ? builder_->with_constant(Op::shr_s, result.words.back(), 63) : builder_->b64(0);
    result.words.resize(word_count(width), fill);
  }
  if (width != 1 && !fills_its_words(width) && (is_signed || width < a.width)) {
    result.words.back() = builder_->with_constant(Op::bit_and, result.words.back(), low_mask(width % 64));
  }
  return result;
}

Scalar Integers::extract(const Scalar& a, unsigned position, unsigned width) {
  const unsigned bit = position % 64;
  if (bit + width > 64) return resize(shift(Op::shr_u, a, builder_->b32(position)), width);
  Value word = a.words[position / 64];
  if (bit == 32 && width == 32) return scalar(builder_->unary(Op::high_half, word));
  if (bit != 0) word = builder_->with_constant(Op::shr_u, word, bit);
  return resize(scalar(word), width);
}

Scalar Integers::concatenate(llvm::ArrayRef<Scalar> pieces, unsigned width) {
  const unsigned step = pieces[0].width;
  if (step == 32 && width == 64) return scalar(builder_->binary(Op::join, pieces[0].value(), pieces[1].value()));
  if (width > 64 && width % 64 == 0 && 64 % step == 0) {
    Scalar result{width};
    for (; !pieces.empty(); pieces = pieces.drop_front(64 / step)) {
      result.words.push_back(concatenate(pieces.take_front(64 / step), 64).value());
    }
    return result;
  }
  Scalar result = resize(pieces[0], width);
  for (size_t piece = 1; piece < pieces.size(); ++piece) {
    result = binary(Op::bit_or, result, shift(Op::shl, resize(pieces[piece], width), builder_->b32(piece * step)));
  }
  return result;
}

Lanes Integers::repack(llvm::ArrayRef<Scalar> lanes, unsigned width) {
  const unsigned step = std::gcd(lanes[0].width, width);
  Lanes pieces;
  for (const Scalar& lane : lanes) {
    for (unsigned position = 0; position < lane.width; position += step) {
      pieces.push_back(step == lane.width ? lane : extract(lane, position, step));
    }
  }
  Lanes result;
  for (size_t first = 0; first < pieces.size(); first += width / step) {
    result.push_back(concatenate(llvm::ArrayRef(pieces).slice(first, width / step), width));
  }
  return result;
}

Scalar Integers::binary(Op op, const Scalar& a, const Scalar& b, Flags flags) {
  if (is_native(a.width) || info(op).shape == Shape::logic) {
    Scalar result{a.width};
    for (size_t word = 0; word < a.words.size(); ++word) {
      result.words.push_back(builder_->binary(op, a.words[word], b.words[word], flags));
    }
    return result;
  }
  const bool is_signed = is_signed_op(op);
  if (!fills_its_words(a.width)) return resize(binary(op, filled(a, is_signed), filled(b, is_signed)), a.width);
  switch (op) {
    case Op::add:
    case Op::sub: return wide_sum(op, a, b);
    case Op::mul: return wide_product(a, b);
    case Op::min_u:
    case Op::min_s: return select(compare(is_signed ? Op::lt_s : Op::lt_u, a, b), a, b);
    case Op::max_u:
    case Op::max_s: return select(compare(is_signed ? Op::lt_s : Op::lt_u, a, b), b, a);
    default: return wide_division(op, a, b);
  }
}

Scalar Integers::wide_sum(Op op, const Scalar& a, const Scalar& b) {
  Value carry;
  auto step = [&](Value left, Value right) {
    const Value result = builder_->binary(op, left, right);
    const Value wrapped = builder_->binary(Op::lt_u, op == Op::add ? result : left, right);
    carry = carry ? builder_->binary(Op::bit_or, carry, wrapped) : wrapped;
    return result;
  };
  Scalar result{a.width};
  for (size_t word = 0; word < a.words.size(); ++word) {
    const Value carry_in = std::exchange(carry, Value());
    const Value partial = step(a.words[word], b.words[word]);
    result.words.push_back(carry_in ? step(partial, builder_->resize(carry_in, Type::b64)) : partial);
  }
  return result;
}

Scalar Integers::wide_product(const Scalar& a, const Scalar& b) {
  Scalar result = constant(a.width, {});
  for (size_t row = 0; row < a.words.size(); ++row) {
    Value carry = builder_->b64(0);
    for (size_t column = 0; row + column < a.words.size(); ++column) {
      Value& sum = result.words[row + column];
      const Value low = builder_->binary(Op::mul, a.words[row], b.words[column]);
      Value high = builder_->binary(Op::mul_high_u, a.words[row], b.words[column]);
      for (const Value addend : {low, carry}) {
        sum = builder_->binary(Op::add, sum, addend);
        high = builder_->binary(Op::add, high, builder_->resize(builder_->binary(Op::lt_u, sum, addend), Type::b64));
      }
      carry = high;
    }
  }
  return result;
}

Scalar Integers::wide_division(Op op, const Scalar& a, const Scalar& b) {
  if (op == Op::div_u) return quotient_and_remainder(a, b).first;
  if (op == Op::rem_u) return quotient_and_remainder(a, b).second;
  const auto [quotient, remainder] = quotient_and_remainder(abs(a), abs(b));
  if (op == Op::rem_s) return negate_if(is_negative(a), remainder);
  return negate_if(is_negative(binary(Op::bit_xor, a, b)), quotient);
}

// A loop over the bits. The dividend leaves the top of `quotient` as the quotient enters its bottom.
std::pair<Scalar, Scalar> Integers::quotient_and_remainder(const Scalar& dividend, const Scalar& divisor) {
  Function& function = builder_->function();
  const unsigned width = dividend.width;
  auto state = [](Value bits_left, const Scalar& quotient, const Scalar& remainder) {
    ValueList values{bits_left};
    values.insert(values.end(), quotient.words.begin(), quotient.words.end());
    values.insert(values.end(), remainder.words.begin(), remainder.words.end());
    return values;
  };
  const BlockId loop = function.add_block();
  builder_->jump(loop, state(builder_->b32(width), dividend, constant(width, {})));

  builder_->block = loop;
  const Value bits_left = builder_->with_constant(Op::sub, function.add_parameter(loop, Type::b32), 1);
  Scalar quotient{width};
  Scalar remainder{width};
  for (Scalar* number : {&quotient, &remainder}) {
    while (number->words.size() < word_count(width)) number->words.push_back(function.add_parameter(loop, Type::b64));
  }
  auto shift_in = [&](const Scalar& number, Value bit) {
    return binary(Op::bit_or, shift(Op::shl, number, builder_->b32(1)), resize(scalar(bit), width));
  };
  remainder = shift_in(remainder, is_negative(quotient));
  const Value fits = compare(Op::le_u, divisor, remainder);
  remainder = select(fits, binary(Op::sub, remainder, divisor), remainder);
  quotient = shift_in(quotient, fits);

  const BlockId done = function.add_block();
  builder_->branch(builder_->with_constant(Op::ne, bits_left, 0), {loop, state(bits_left, quotient, remainder)},
                   {done});
  builder_->block = done;
  return {quotient, remainder};
}

Scalar Integers::shift(Op op, const Scalar& a, Value amount) {
  if (is_native(a.width)) return scalar(builder_->binary(op, a.value(), amount, flag::amount_in_range));
  if (!fills_its_words(a.width)) return resize(shift(op, filled(a, op == Op::shr_s), amount), a.width);
  return wide_shift(op, a, amount);
}

Scalar Integers::wide_shift(Op op, const Scalar& a, Value amount) {
  // With the words reversed for a left shift, they always move toward the front.
  Parts words = a.words;
  if (op == Op::shl) std::ranges::reverse(words);
  const Value fill = op == Op::shr_s ? builder_->with_constant(Op::shr_s, words.back(), 63) : builder_->b64(0);
  auto word_at = [&](size_t position) { return position < words.size() ? words[position] : fill; };

  for (size_t distance = 1; distance < words.size(); distance *= 2) {
    const Value moves = builder_->with_constant(Op::ne, builder_->with_constant(Op::bit_and, amount, 64 * distance), 0);
    for (size_t word = 0; word < words.size(); ++word) {
      words[word] = builder_->select(moves, word_at(word + distance), words[word]);
    }
  }
  const Value bits = builder_->with_constant(Op::bit_and, amount, 63);
  const Value rest = builder_->binary(Op::sub, builder_->b32(64), bits);  // A shift by 64 gives zero.
  for (size_t word = 0; word < words.size(); ++word) {
    const Value kept = builder_->binary(op == Op::shl ? Op::shl : Op::shr_u, words[word], bits);
    const Value entering = builder_->binary(op == Op::shl ? Op::shr_u : Op::shl, word_at(word + 1), rest);
    words[word] = builder_->binary(Op::bit_or, kept, entering);
  }
  if (op == Op::shl) std::ranges::reverse(words);
  return {a.width, words};
}

Scalar Integers::funnel(Op op, const Scalar& high, const Scalar& low, const Scalar& amount) {
  const unsigned width = high.width;
  if (is_native(width)) return scalar(builder_->ternary(op, high.value(), low.value(), resize(amount, 32).value()));
  if (width == 1) return op == Op::funnel_left ? high : low;
  const Scalar wrapped = std::has_single_bit(width) ? binary(Op::bit_and, amount, constant(width, {width - 1}))
                                                    : binary(Op::rem_u, amount, constant(width, {width}));
  const Value bits = resize(wrapped, 32).value();
  const Scalar both = concatenate({low, high}, 2 * width);
  if (op == Op::funnel_left) return extract(shift(Op::shl, both, bits), width, width);
  return resize(shift(Op::shr_u, both, bits), width);
}

Value Integers::compare(Op op, const Scalar& a, const Scalar& b) {
  if (is_native(a.width)) return builder_->binary(op, a.value(), b.value());
  if (!fills_its_words(a.width)) return compare(op, filled(a, is_signed_op(op)), filled(b, is_signed_op(op)));
  Value result = builder_->binary(unsigned_comparison(op), a.value(), b.value());
  for (size_t word = 1; word < a.words.size(); ++word) {
    const Op deciding = word + 1 == a.words.size() ? op : unsigned_comparison(op);
    const Value decided = builder_->binary(deciding, a.words[word], b.words[word]);
    result = builder_->select(builder_->binary(Op::eq, a.words[word], b.words[word]), result, decided);
  }
  return result;
}

Scalar Integers::select(Value condition, const Scalar& yes, const Scalar& no) {
  Scalar result{yes.width};
  for (size_t word = 0; word < yes.words.size(); ++word) {
    result.words.push_back(builder_->select(condition, yes.words[word], no.words[word]));
  }
  return result;
}

Value Integers::is_negative(const Scalar& a) {
  return builder_->with_constant(Op::lt_s, filled(a, true).words.back(), 0);
}

Scalar Integers::negate_if(Value condition, const Scalar& a) {
  return select(condition, binary(Op::sub, constant(a.width, {}), a), a);
}

Scalar Integers::abs(const Scalar& a) {
  return is_native(a.width) ? scalar(builder_->unary(Op::abs, a.value())) : negate_if(is_negative(a), a);
}

Value Integers::count(Op op, const Scalar& a) {
  const Scalar full = filled(a, false);
  Value total = builder_->unary(op, full.value());
  for (const Value word : llvm::ArrayRef(full.words).drop_front()) {
    const Value own = builder_->unary(op, word);
    total = builder_->binary(Op::add, total, own);
    if (op == Op::leading_zeros) total = builder_->select(builder_->with_constant(Op::eq, word, 0), total, own);
  }
  if (op == Op::popcount || full.width == a.width) return total;
  return builder_->with_constant(Op::sub, total, full.width - a.width);
}

Scalar Integers::reverse_bits(const Scalar& a) {
  Scalar full = filled(a, false);
  std::ranges::reverse(full.words);
  for (Value& word : full.words) word = builder_->unary(Op::bit_reverse, word);
  return full.width == a.width ? full : resize(shift(Op::shr_u, full, builder_->b32(full.width - a.width)), a.width);
}

Scalar Integers::reverse_bytes(const Scalar& a) {
  const unsigned step = a.width % 32 == 0 ? 32 : 16;
  Lanes pieces = repack(a, step);
  std::ranges::reverse(pieces);
  const Value selector = builder_->b32(step == 32 ? 0x0123 : 0x4401);
  for (Scalar& piece : pieces) {
    piece = resize(scalar(builder_->ternary(Op::permute, resize(piece, 32).value(), builder_->b32(0), selector)), step);
  }
  return concatenate(pieces, a.width);
}

std::pair<Scalar, Value> Integers::with_overflow(Op op, const Scalar& a, const Scalar& b, bool is_signed) {
  const Scalar result = binary(op, a, b);
  if (op == Op::mul && is_native(a.width)) {
    const Value high = builder_->binary(is_signed ? Op::mul_high_s : Op::mul_high_u, a.value(), b.value());
    const Scalar expected = is_signed ? shift(Op::shr_s, result, builder_->b32(a.width - 1)) : constant(a.width, {});
    return {result, builder_->binary(Op::ne, high, expected.value())};
  }
  if (op == Op::mul) {
    auto widen = [&](const Scalar& number) { return resize(number, 2 * a.width, is_signed); };
    return {result, compare(Op::ne, binary(op, widen(a), widen(b)), widen(result))};
  }
  if (!is_signed) return {result, compare(Op::lt_u, op == Op::add ? result : a, b)};
  // Without overflow, the sign of `b` tells on which side of `a` the result lies.
  const Value moved_as_if_negative = op == Op::add ? compare(Op::lt_s, result, a) : compare(Op::lt_s, a, result);
  return {result, builder_->binary(Op::bit_xor, moved_as_if_negative, is_negative(b))};
}

Scalar Integers::saturating(Op op, const Scalar& a, const Scalar& b, bool is_signed) {
  const auto [result, overflowed] = with_overflow(op, a, b, is_signed);
  const Scalar ones = constant(a.width, llvm::SmallVector<uint64_t>(a.words.size(), UINT64_MAX));
  if (!is_signed) return select(overflowed, op == Op::add ? ones : constant(a.width, {}), result);
  const Scalar smallest = shift(Op::shl, ones, builder_->b32(a.width - 1));
  return select(overflowed, select(is_negative(a), smallest, binary(Op::bit_xor, smallest, ones)), result);
}

}  // namespace heddle::importer

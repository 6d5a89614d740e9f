// Turns copies and fills into loads and stores of up to 16 bytes, whatever their alignment: that suits promotion, and
// `legalise_accesses` later splits what is still misaligned.
#include <algorithm>

#include "analysis/provenance.h"
#include "transform/normalise.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint64_t chunk_size = 16;
constexpr uint64_t small_size = 512;

class Expansion {
 public:
  Expansion(Builder& builder, Value instruction)
      : builder_(builder),
        op_(builder.function().op(instruction)),
        access_(builder.function()[instruction].access()),
        to_(builder.function().operand(instruction, 0)),
        source_(builder.function().operand(instruction, 1)),
        size_(builder.function().operand(instruction, 2)) {}

  [[nodiscard]] bool is_small() const {
    return builder_.function().is_constant(size_) && builder_.function().bits(size_) <= small_size;
  }

  void run() {
    if (is_small()) {
      straight({}, 0, builder_.function().bits(size_));
    } else if (op_ == Op::copy_overlapping) {
      overlapping_loop();
    } else {
      const Value whole = builder_.with_constant(Op::bit_and, size_, ~(chunk_size - 1));
      loop(builder_.b64(0), whole, chunk_size, [&](Value index) { straight(index, chunk_size, chunk_size); });
      if (builder_.function().is_constant(size_)) {
        straight(whole, chunk_size, builder_.function().bits(size_) % chunk_size);
      } else {
        loop(whole, size_, 1, [&](Value index) { straight(index, 1, 1); });
      }
    }
  }

 private:
  struct Piece {
    uint64_t position;
    ValueList values;
  };

  void overlapping_loop() {
    const auto number = [&](Value address) {
      // A parameter overlaps nothing that can be written, so either direction will do.
      if (builder_.type(address) == Type::parameter_address) return builder_.b64(0);
      return builder_.unary(Op::to_integer, builder_.cast_space(address, Space::generic));
    };
    const Value forwards = builder_.binary(Op::lt_u, number(to_), number(source_));
    loop(builder_.b64(0), size_, 1, [&](Value count) {
      straight(builder_.select(forwards, count, builder_.binary(Op::add, size_, builder_.invert(count))), 1, 1);
    });
  }

  template <typename Body>
  void loop(Value first, Value end, uint64_t step, const Body& body) {
    Function& function = builder_.function();
    const BlockId header = function.add_block();
    const BlockId after = function.add_block();
    const Value index = function.add_parameter(header, Type::b64);
    function.blocks[header].unroll = unroll::never;
    builder_.branch(builder_.binary(Op::lt_u, first, end), {header, {first}}, {after});
    builder_.block = header;
    body(index);
    const Value next = builder_.with_constant(Op::add, index, step);
    builder_.branch(builder_.binary(Op::lt_u, next, end), {header, {next}}, {after});
    builder_.block = after;
  }

  /// Moves `size` bytes from `index` on, which is a multiple of `stride`; with no index, from the start.
  void straight(Value index, uint64_t stride, uint64_t size) {
    const auto at = [&](Value base, uint64_t position) {
      return builder_.offset(index ? builder_.binary(Op::offset, base, index) : base, static_cast<int64_t>(position));
    };
    const auto access_at = [&](uint32_t alignment, uint64_t position) {
      return Access{.alignment = alignment_after(alignment, position | stride), .is_volatile = access_.is_volatile};
    };
    std::vector<Piece> loaded;
    const auto store_loaded = [&] {
      for (const Piece& piece : loaded)
        builder_.store(at(to_, piece.position), piece.values, access_at(access_.alignment, piece.position));
      loaded.clear();
    };
    for (uint64_t position = 0; position < size;) {
      const uint64_t bytes = std::bit_floor(std::min(size - position, chunk_size));
      const Type type = type_of_width(8 * std::min<uint64_t>(bytes, 4));
      const unsigned count = bytes / size_of(type);
      const Value first = op_ == Op::fill ? repeated_byte(type)
                                          : builder_.load(type, at(source_, position),
                                                          access_at(access_.source_alignment, position), count);
      loaded.push_back({.position = position});
      for (unsigned element = 0; element < count; ++element)
        loaded.back().values.push_back(first.plus(op_ == Op::fill ? 0 : element));
      if (op_ != Op::copy_overlapping) store_loaded();
      position += bytes;
    }
    store_loaded();
  }

  Value repeated_byte(Type type) {
    return builder_.resize(builder_.with_constant(Op::mul, builder_.resize(source_, Type::b32), 0x01010101), type);
  }

  Builder& builder_;
  Op op_;
  Access access_;
  Value to_;
  Value source_;  ///< An address, or the byte of a fill.
  Value size_;
};

bool expand(Function& function, bool only_small) {
  Rewriter rewriter(function);
  const size_t block_count = function.blocks.size();
  const bool changed = rewriter.run([&](Value instruction) {
    if (!is_bulk_access(function.op(instruction))) return false;
    Expansion expansion(rewriter, instruction);
    if (only_small && !expansion.is_small()) return false;
    expansion.run();
    return true;
  });
  if (function.blocks.size() != block_count) normalise_control_flow(function);
  return changed;
}

}  // namespace

bool expand_small_copies(Module& /*module*/, Function& function) { return expand(function, true); }
bool expand_copies(Module& /*module*/, Function& function) { return expand(function, false); }

}  // namespace heddle

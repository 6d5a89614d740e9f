// Splits loads and stores into ones that the hardware has: 1, 2 or 4 values, at most 16 bytes, aligned to their size.
#include <algorithm>

#include "analysis/provenance.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

constexpr uint32_t widest_access = 16;

class AccessSplitter {
 public:
  AccessSplitter(Builder& builder, Value address, const Access& access)
      : builder_(builder), address_(address), access_(access) {}

  ValueList load(Type type, uint32_t count) {
    const Type part = part_type(type);
    ValueList parts;
    for_each_piece(part, count * size_of(type), [&](Value address, const Access& access, uint32_t part_count) {
      const Value first = builder_.load(part, address, access, part_count);
      for (uint32_t index = 0; index < part_count; ++index) parts.push_back(first.plus(index));
    });
    ValueList values;
    const size_t per_value = size_of(type) / size_of(part);
    for (size_t index = 0; index < count; ++index)
      values.push_back(assemble(std::span(parts).subspan(index * per_value, per_value), type));
    return values;
  }

  void store(const ValueList& values) {
    const Type type = builder_.type(values[0]);
    const Type part = part_type(type);
    ValueList parts;
    for (const Value value : values) {
      const Value bits = part == type ? value : builder_.resize(value, type_of_width(std::max(width_of(type), 32U)));
      for (unsigned shift = 0; shift < width_of(type); shift += width_of(part)) {
        parts.push_back(builder_.resize(shift == 0 ? bits : builder_.with_constant(Op::shr_u, bits, shift), part));
      }
    }
    std::span<const Value> rest = parts;
    for_each_piece(part, values.size() * size_of(type), [&](Value address, const Access& access, uint32_t part_count) {
      builder_.store(address, rest.first(part_count), access);
      rest = rest.subspan(part_count);
    });
  }

 private:
  [[nodiscard]] Type part_type(Type type) const {
    return access_.alignment >= size_of(type) ? type : type_of_width(8 * access_.alignment);
  }

  template <typename Visitor>
  void for_each_piece(Type part, uint32_t size, const Visitor& visit) {
    for (uint32_t position = 0; position < size;) {
      Access access = access_;
      access.alignment = alignment_after(access_.alignment, position);
      const uint32_t bytes =
          std::min({std::bit_floor(size - position), access.alignment, widest_access, 4 * size_of(part)});
      visit(builder_.offset(address_, position), access, bytes / size_of(part));
      position += bytes;
    }
  }

  Value assemble_word(std::span<const Value> parts) {
    Value word = builder_.resize(parts[0], Type::b32);
    for (size_t index = 1; index < parts.size(); ++index) {
      const Value shifted = builder_.with_constant(Op::shl, builder_.resize(parts[index], Type::b32),
                                                   index * width_of(builder_.type(parts[0])));
      word = builder_.binary(Op::bit_or, word, shifted);
    }
    return word;
  }

  Value assemble(std::span<const Value> parts, Type type) {
    if (parts.size() == 1) return parts[0];
    if (size_of(type) < 8) return builder_.resize(assemble_word(parts), type);
    const Value low = assemble_word(parts.first(parts.size() / 2));
    return builder_.resize(builder_.binary(Op::join, low, assemble_word(parts.last(parts.size() / 2))), type);
  }

  Builder& builder_;
  Value address_;
  Access access_;
};

}  // namespace

bool legalise_accesses(Module& /*module*/, Function& function) {
  Rewriter rewriter(function);
  return rewriter.run([&](Value instruction) {
    const Op op = function.op(instruction);
    if (op != Op::load && op != Op::store) return false;
    const Access access = function[instruction].access();
    const uint32_t size = access_size(function, instruction);
    const uint32_t count =
        op == Op::load ? function.results(instruction).size() : function.operands(instruction).size() - 1;
    if (std::has_single_bit(count) && count <= 4 && size <= std::min(access.alignment, widest_access)) return false;

    AccessSplitter splitter(rewriter, function.operand(instruction, 0), access);
    if (op == Op::store) {
      splitter.store({function.operands(instruction).begin() + 1, function.operands(instruction).end()});
      return true;
    }
    const ValueList values = splitter.load(function.type(instruction), count);
    for (uint32_t index = 0; index < count; ++index) rewriter.replace(instruction.plus(index), values[index]);
    return true;
  });
}

}  // namespace heddle

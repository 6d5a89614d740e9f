// The arguments that a test gives a kernel, each with what it should hold afterwards.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "execute/arguments.h"

namespace heddle::test {

using ByteVector = std::vector<uint8_t>;

template <typename Element>
ByteVector to_bytes(const std::vector<Element>& elements) {
  const auto* first = reinterpret_cast<const uint8_t*>(elements.data());
  return {first, first + elements.size() * sizeof(Element)};
}

template <typename Element>
std::vector<Element> from_bytes(const ByteVector& bytes) {
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  if (!elements.empty()) std::memcpy(elements.data(), bytes.data(), elements.size() * sizeof(Element));
  return elements;
}

/// `function(0)`, `function(1)` and so on.
template <typename Element, typename Generator>
std::vector<Element> generate(size_t count, const Generator& function) {
  std::vector<Element> elements(count);
  for (size_t index = 0; index < count; ++index) elements[index] = static_cast<Element>(function(index));
  return elements;
}

struct Buffer {
  ByteVector initial;
  std::optional<ByteVector> expected;
  unsigned element_size = 1;
  bool is_float = false;
  /// How far a float may be off, relative to its size or to 1, whichever is more. Any NaN matches any other.
  double tolerance = 0;

  /// Lists the first few elements that are not as expected. Empty if all are.
  [[nodiscard]] std::string mismatches(const ByteVector& actual) const;
};

/// A number, or one of the results of the functions below.
struct Argument {
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Argument(Number number) : value(execute::Scalar::of(number)) {}
  Argument(execute::Argument value) : value(std::move(value)) {}
  Argument(Buffer buffer) : value(std::move(buffer)) {}

  std::variant<execute::Argument, Buffer> value;
};

/// A buffer that starts as `initial` and must end as `expected`.
template <typename Element>
Buffer inout(const std::vector<Element>& initial, const std::vector<Element>& expected, double tolerance = 0) {
  return {to_bytes(initial), to_bytes(expected), sizeof(Element), std::is_floating_point_v<Element>, tolerance};
}

/// A buffer that must be left as it is.
template <typename Element>
Buffer in(const std::vector<Element>& elements) {
  return inout(elements, elements);
}

/// A zeroed buffer that must end as `expected`.
template <typename Element>
Buffer out(const std::vector<Element>& expected, double tolerance = 0) {
  return inout(std::vector<Element>(expected.size()), expected, tolerance);
}

/// A zeroed buffer that may end as anything.
template <typename Element>
Buffer scratch(size_t count) {
  return {.initial = ByteVector(count * sizeof(Element))};
}

/// An OpenCL `local` pointer.
inline execute::Argument shared(uint64_t bytes) { return execute::SharedBytes{bytes}; }

template <typename Struct>
execute::Argument by_value(const Struct& value) {
  return execute::Aggregate{to_bytes(std::vector<Struct>{value})};
}

}  // namespace heddle::test

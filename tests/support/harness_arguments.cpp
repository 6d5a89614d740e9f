#include "support/harness_arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace heddle::test {
namespace {

constexpr size_t mismatches_shown = 8;

uint64_t bits_of(std::span<const uint8_t> element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element.data(), element.size());
  return bits;
}

double real_of(std::span<const uint8_t> element) { return float_value(bits_of(element), 8 * element.size()); }

bool is_close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  return tolerance > 0 && std::isfinite(expected) &&
         std::abs(actual - expected) <= tolerance * std::max(std::abs(expected), 1.0);
}

std::string show(std::span<const uint8_t> element, bool is_float) {
  if (is_float) return fmt::to_string(real_of(element));
  if (element.size() > sizeof(uint64_t)) return fmt::format("{:02x}", fmt::join(element, " "));
  return fmt::format("{} ({:#x})", sign_extend(bits_of(element), 8 * element.size()), bits_of(element));
}

}  // namespace

std::string Buffer::mismatches(const ByteVector& actual) const {
  if (!expected || actual == *expected) return {};
  if (actual.size() != expected->size()) return "\n  its initial and expected contents differ in size";
  std::string text;
  size_t count = 0;
  for (size_t index = 0; index < actual.size() / element_size; ++index) {
    const auto got = std::span(actual).subspan(index * element_size, element_size);
    const auto wanted = std::span(*expected).subspan(index * element_size, element_size);
    if (std::ranges::equal(got, wanted) || (is_float && is_close(real_of(got), real_of(wanted), tolerance))) continue;
    if (++count > mismatches_shown) continue;
    text += fmt::format("\n  [{}] is {}, not {}", index, show(got, is_float), show(wanted, is_float));
  }
  if (count > mismatches_shown) text += fmt::format("\n  and {} more", count - mismatches_shown);
  return text;
}

}  // namespace heddle::test

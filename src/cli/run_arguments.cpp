#include "cli/run_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "cli/command.h"
#include "driver/files.h"
#include "support/error.h"

namespace heddle {
namespace {

/// As many as NumPy allows.
constexpr size_t most_dimensions = 32;

[[noreturn]] void refuse(std::string_view word, std::string_view problem) {
  throw UsageError(fmt::format("bad argument '{}': {}", word, problem));
}

uint64_t parse_integer(std::string_view word, std::string_view text, NumberType type) {
  const unsigned width = 8 * type.size;
  const bool is_signed = type.kind == NumberKind::signed_integer;
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hexadecimal ? 2 : 0);

  uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), magnitude, is_hexadecimal ? 16 : 10);
  const uint64_t most_positive = low_mask(is_signed ? width - 1 : width);
  const uint64_t most_negative = is_signed ? sign_bit(width) : 0;
  if (error != std::errc() || end != text.end() || magnitude > (is_negative ? most_negative : most_positive)) {
    refuse(word,
           fmt::format("it needs a whole number from {}{} to {}", is_signed ? "-" : "", most_negative, most_positive));
  }
  return (is_negative ? -magnitude : magnitude) & low_mask(width);
}

uint64_t parse_real(std::string_view word, const std::string& text, unsigned width) {
  char* end = nullptr;
  errno = 0;
  // Going through a double would round a single twice.
  const double value = width == 32 ? std::strtof(text.c_str(), &end) : std::strtod(text.c_str(), &end);
  const bool asks_for_infinity = std::isinf(value) && errno == 0;
  if (text.empty() || *end != '\0') refuse(word, "it needs a number");
  const uint64_t bits = float_bits(value, width);
  if (std::isinf(float_value(bits, width)) && !asks_for_infinity) refuse(word, "the number is too large for its type");
  return bits;
}

execute::Scalar parse_scalar(std::string_view word, const std::string& text, NumberType type) {
  const bool is_float = type.kind == NumberKind::real;
  return {type_of_width(8 * type.size), is_float,
          is_float ? parse_real(word, text, 8 * type.size) : parse_integer(word, text, type)};
}

/// Takes the field after the last colon off `text`, so that only what is left may have colons in it.
std::string take_last_field(std::string_view word, std::string& text, std::string_view form) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == text.size()) refuse(word, fmt::format("write {}", form));
  std::string field = text.substr(colon + 1);
  text.resize(colon);
  return field;
}

std::vector<uint64_t> parse_shape(std::string_view word, std::string_view text) {
  std::vector<uint64_t> shape;
  while (shape.size() < most_dimensions) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc() || (end != text.end() && *end != 'x')) break;
    if (end == text.end()) return shape;
    text = {end + 1, text.end()};
  }
  refuse(word, "a shape is whole numbers joined by 'x', as in 512x768");
}

uint64_t size_in_bytes(std::string_view word, const ArrayLayout& layout) {
  uint64_t size = layout.element.size;
  for (const uint64_t extent : layout.shape) {
    if (__builtin_mul_overflow(size, extent, &size)) refuse(word, "the buffer is too large");
  }
  return size;
}

/// A mistyped folder should not cost the user the run, nor leave only some of the outputs written.
void check_destination(std::string_view word, const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) refuse(word, fmt::format("'{}' is a folder", path.string()));
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), ignored)) {
    refuse(word, fmt::format("there is no folder '{}'", path.parent_path().string()));
  }
}

}  // namespace

RunArguments::RunArguments(std::span<const std::string> words, const Signature& kernel, execute::Memory& memory)
    : memory_(memory) {
  for (size_t position = 0; position < words.size(); ++position) {
    const std::string label = position < kernel.parameters.size() ? execute::parameter_label(kernel, position) : "";
    values_.push_back(parse(words[position], "buffer " + label));
  }
}

execute::DeviceAddress RunArguments::upload(const Array& array, const std::string& name) {
  const execute::DeviceAddress buffer = memory_.allocate(array.bytes.size(), name);
  std::ranges::copy(array.bytes, memory_.bytes(buffer).begin());
  return buffer;
}

execute::Argument RunArguments::parse(const std::string& word, const std::string& buffer_name) {
  const size_t equals = word.find('=');
  const std::string kind = equals == std::string::npos ? "" : word.substr(0, equals);
  std::string text = word.substr(equals + 1);
  if (const NumberType type = number_type_named(kind); type.size != 0) return parse_scalar(word, text, type);
  if (kind == "shared") return execute::SharedBytes{parse_number("shared=", text)};
  if (kind == "in") return upload(read_array(text), buffer_name);
  if (kind == "struct") {
    const Array array = read_array(text);
    return execute::Aggregate{{array.bytes.begin(), array.bytes.end()}};
  }

  Output output;
  if (kind == "inout") {
    output.path = take_last_field(word, text, "inout=FROM:TO");
    const Array array = read_array(text);
    output.layout = array.layout;
    output.buffer = upload(array, buffer_name);
  } else if (kind == "out") {
    const std::string shape = take_last_field(word, text, "out=FILE:TYPE:SHAPE");
    output.layout.element = number_type_named(take_last_field(word, text, "out=FILE:TYPE:SHAPE"));
    if (output.layout.element.size == 0) refuse(word, fmt::format("the types are {}", number_type_names));
    output.layout.shape = parse_shape(word, shape);
    output.path = text;
    output.buffer = memory_.allocate(size_in_bytes(word, output.layout), buffer_name);
  } else {
    refuse(word, fmt::format("write in=, out=, inout=, shared=, struct= or TYPE=NUMBER, whose types are {}",
                             number_type_names));
  }
  check_destination(word, output.path);
  outputs_.push_back(output);
  return output.buffer;
}

void RunArguments::write_outputs() const {
  std::vector<OutputFile> files;
  files.reserve(outputs_.size());
  for (const Output& output : outputs_) {
    files.push_back({output.path, encode_array(output.path, output.layout, memory_.bytes(output.buffer))});
  }
  write_files(files);
}

}  // namespace heddle

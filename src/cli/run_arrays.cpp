#include "cli/run_arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "driver/files.h"
#include "ir/evaluate.h"
#include "support/error.h"

namespace heddle {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

bool is_npy(std::string_view path) { return path.ends_with(".npy"); }

/// Takes a number off the front of `text`, if it starts with one.
bool take_number(std::string_view& text, uint64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text.remove_prefix(static_cast<size_t>(end - text.begin()));
  return error == std::errc();
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header is a Python dictionary. This is the text from a key's value onwards.
std::string_view header_field(std::string_view header, std::string_view key) {
  const size_t found = header.rfind(fmt::format("'{}':", key));
  return found == std::string_view::npos ? "" : skip(header.substr(found + key.size() + 3), " ");
}

[[noreturn]] void refuse(const std::string& path, std::string_view problem) {
  throw UsageError(fmt::format("cannot use '{}': {}", path, problem));
}

size_t npy_header_size(const std::string& path, std::string_view contents) {
  const size_t length_at = npy_magic.size() + 2;
  if (!contents.starts_with(npy_magic) || contents.size() < length_at + 4) refuse(path, "it is not a NumPy array");
  const size_t length_size = contents[npy_magic.size()] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &contents[length_at], length_size);
  if (length_at + length_size + length > contents.size()) refuse(path, "its header is cut short");
  return length_at + length_size + length;
}

std::vector<uint64_t> npy_shape(const std::string& path, std::string_view header) {
  std::string_view text = header_field(header, "shape");
  if (!text.starts_with('(')) refuse(path, "its header has no shape");
  std::vector<uint64_t> shape;
  text = skip(text, "( ");
  for (uint64_t extent = 0; take_number(text, extent); text = skip(text, "L, ")) shape.push_back(extent);
  if (!text.starts_with(')')) refuse(path, "its shape is malformed");
  return shape;
}

ArrayLayout npy_layout(const std::string& path, std::string_view header, uint64_t data_size) {
  ArrayLayout layout{.shape = npy_shape(path, header), .npy_header = std::string(header)};
  if (header_field(header, "fortran_order").starts_with("True") && layout.shape.size() > 1) {
    refuse(path, "it is in Fortran's order; save numpy.ascontiguousarray of it");
  }
  std::string_view type = header_field(header, "descr");
  if (type.size() < 4) refuse(path, "its header has no type");
  if (type.find("'>") != std::string_view::npos) refuse(path, "it is big-endian");
  if (type.find("'|O") != std::string_view::npos) refuse(path, "it holds Python objects");

  const char letter = type[2];
  type.remove_prefix(3);
  uint64_t size = 0;
  const NumberType number =
      take_number(type, size) ? number_type_named(fmt::format("{}{}", letter, 8 * size)) : NumberType{.size = 0};
  if (number.size == 0) {
    layout.shape = {data_size};
    return layout;
  }
  layout.element = number;
  bool overflows = false;
  for (const uint64_t extent : layout.shape) overflows |= __builtin_mul_overflow(size, extent, &size);
  if (overflows || size != data_size)
    refuse(path, fmt::format("its shape does not match its {} bytes of data", data_size));
  return layout;
}

std::string make_npy_header(const ArrayLayout& layout) {
  std::string shape;
  for (const uint64_t extent : layout.shape) shape += fmt::format("{}, ", extent);
  std::string text = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({})}}",
                                 static_cast<char>(layout.element.kind), layout.element.size, shape);
  const size_t prefix = npy_magic.size() + 4;
  text.resize(align_up(prefix + text.size() + 1, 64) - prefix, ' ');
  text.back() = '\n';
  return std::string(npy_magic) +
         std::string{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)} + text;
}

std::string number_text(NumberType type, uint64_t bits) {
  const unsigned width = 8 * type.size;
  if (type.kind == NumberKind::unsigned_integer) return fmt::to_string(bits);
  if (type.kind == NumberKind::signed_integer) return fmt::to_string(sign_extend(bits, width));
  const double value = float_value(bits, width);
  return width == 64 ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
}

std::string array_text(const ArrayLayout& layout, std::span<const uint8_t> bytes) {
  const uint64_t row = layout.shape.empty() ? 1 : layout.shape.back();
  std::string text;
  for (size_t index = 0; index < bytes.size() / layout.element.size; ++index) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[index * layout.element.size], layout.element.size);
    text += number_text(layout.element, bits);
    text += (index + 1) % row == 0 ? '\n' : ' ';
  }
  return text;
}

}  // namespace

NumberType number_type_named(std::string_view name) {
  for (const NumberKind kind : {NumberKind::signed_integer, NumberKind::unsigned_integer, NumberKind::real}) {
    for (unsigned size = kind == NumberKind::real ? 2 : 1; size <= 8; size *= 2) {
      if (name == fmt::format("{}{}", static_cast<char>(kind), 8 * size)) return {kind, size};
    }
  }
  return {.size = 0};
}

Array read_array(const std::string& path) {
  Array array{.bytes = read_file(path)};
  if (!is_npy(path)) {
    array.layout.shape = {array.bytes.size()};
    return array;
  }
  const size_t header_size = npy_header_size(path, array.bytes);
  array.layout =
      npy_layout(path, std::string_view(array.bytes).substr(0, header_size), array.bytes.size() - header_size);
  array.bytes.erase(0, header_size);
  return array;
}

std::string encode_array(const std::string& path, const ArrayLayout& layout, std::span<const uint8_t> bytes) {
  if (path == "-") return array_text(layout, bytes);
  std::string contents;
  if (is_npy(path)) contents = layout.npy_header.empty() ? make_npy_header(layout) : layout.npy_header;
  contents.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return contents;
}

}  // namespace heddle

// A file is a signature, a version, the length of a Python dictionary, that dictionary, and the elements.

#include "binary/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "binary/bytes.h"
#include "support/bits.h"

namespace heddle::binary {
namespace {

constexpr std::string_view signature = "\x93NUMPY";
constexpr size_t length_position = signature.size() + 2;
/// As many as NumPy allows.
constexpr size_t most_dimensions = 64;

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// Takes a number off the front of `text`, if it starts with one.
bool take_number(std::string_view& text, uint64_t& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc()) text.remove_prefix(static_cast<size_t>(end - text.data()));
  return error == std::errc();
}

bool is_quote(char c) { return c == '\'' || c == '"'; }

/// Takes a key or a value off the front of `text`, with all the strings and brackets in it.
std::string_view take_literal(std::string_view& text) {
  text = skip(text, " \t\n");
  size_t end = 0;
  for (size_t depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    if (is_quote(c)) end = std::min(text.find(c, end + 1), text.size());
    if (c == '(' || c == '[') ++depth;
    if (depth == 0 && (c == ':' || c == ',' || c == '}')) break;
    if (depth != 0 && (c == ')' || c == ']')) --depth;
  }
  if (end >= text.size()) throw Unreadable("its header is malformed");
  const std::string_view literal = text.substr(0, end);
  text.remove_prefix(end + 1);
  return literal.substr(0, literal.find_last_not_of(" \t\n") + 1);
}

/// Empty unless the literal is a string.
std::string_view unquoted(std::string_view literal) {
  const bool is_string = literal.size() >= 2 && is_quote(literal.front()) && literal.back() == literal.front();
  return is_string ? literal.substr(1, literal.size() - 2) : "";
}

/// The dictionary's values, as Python spells them.
struct Fields {
  explicit Fields(std::string_view dictionary) {
    std::string_view text = skip(dictionary, " {");
    for (; !text.empty() && !text.starts_with('}'); text = skip(text, " \t\n")) {
      const std::string_view key = unquoted(take_literal(text));
      const std::string_view value = take_literal(text);
      if (key == "descr") type = value;
      if (key == "fortran_order") is_fortran = value;
      if (key == "shape") shape = value;
    }
    if (is_fortran != "True" && is_fortran != "False") throw Unreadable("its header does not give its order");
  }

  std::string_view type;
  std::string_view is_fortran;
  std::string_view shape;
};

std::vector<uint64_t> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) throw Unreadable("its header has no shape");
  std::vector<uint64_t> shape;
  text = skip(text, "( ");
  // Python 2 wrote an L after each.
  for (uint64_t extent = 0; take_number(text, extent); text = skip(text, "L, ")) shape.push_back(extent);
  if (text != ")" || shape.size() > most_dimensions) throw Unreadable("its shape is malformed");
  return shape;
}

/// The type of records is a list of fields.
void check_record_type(std::string_view type) {
  if (!type.starts_with('[')) throw Unreadable("its header has no type");
  if (type.find("'|O") != std::string_view::npos) throw Unreadable("it holds Python objects");
  if (type.find("'>") != std::string_view::npos) {
    throw Unreadable("its records are big-endian; save array.astype(array.dtype.newbyteorder('<')) instead");
  }
}

/// Such as `<f4`. The size of a Unicode string is in characters of four bytes.
void parse_plain_type(std::string_view type, NpyLayout& layout) {
  type = skip(type, "<>|=");
  if (type.starts_with('O')) throw Unreadable("it holds Python objects");
  std::string_view digits = type.substr(std::min<size_t>(type.size(), 1));
  if (!take_number(digits, layout.size) || layout.size == 0 || layout.size > UINT32_MAX) {
    throw Unreadable("its type is malformed");
  }
  layout.kind = type.front();
  if (layout.kind == 'U') layout.size *= 4;
}

/// The size of an element, which must agree with the shape and with the amount of data.
uint64_t checked_element_size(const NpyLayout& layout, uint64_t data_size) {
  uint64_t count = 1;
  bool overflows = false;
  for (const uint64_t extent : layout.shape) overflows |= __builtin_mul_overflow(count, extent, &count);
  const uint64_t size = count == 0 ? layout.size : data_size / count;
  if (overflows || size * count != data_size || (layout.size != 0 && size != layout.size)) {
    throw Unreadable(fmt::format("its shape does not match its {} bytes of data", data_size));
  }
  return size;
}

void swap_bytes(const NpyLayout& layout, std::string& data) {
  if (layout.kind == 'S' || layout.kind == 'V') return;
  const uint64_t word = layout.kind == 'U' ? 4 : layout.kind == 'c' ? layout.size / 2 : layout.size;
  for (size_t position = 0; word > 1 && position + word <= data.size(); position += word) {
    std::ranges::reverse(std::span(data).subspan(position, word));
  }
}

/// In Fortran's order the first index changes fastest, and in C's the last.
std::string in_c_order(std::string_view data, const std::vector<uint64_t>& shape, uint64_t element_size) {
  std::vector<uint64_t> strides = {element_size};
  for (const uint64_t extent : shape) strides.push_back(strides.back() * extent);
  std::vector<uint64_t> index(shape.size());
  std::string result;
  result.reserve(data.size());
  for (uint64_t position = 0; result.size() < data.size();) {
    result += data.substr(position, element_size);
    for (size_t axis = shape.size(); axis-- > 0;) {
      position += strides[axis];
      if (++index[axis] < shape[axis]) break;
      position -= strides[axis + 1];
      index[axis] = 0;
    }
  }
  return result;
}

/// Version 1 has a length of two bytes, and later ones of four.
size_t length_size(char version) { return version == 1 ? 2 : 4; }

std::string make_header(std::string_view type, const std::vector<uint64_t>& shape, char version) {
  std::string extents;
  for (const uint64_t extent : shape) extents += fmt::format("{}, ", extent);
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({})}}", type, extents);
  if (version == 1 && text.size() > INT16_MAX) version = 2;
  const size_t start = length_position + length_size(version);
  text.resize(align_up(start + text.size() + 1, 64) - start, ' ');
  text.back() = '\n';
  std::string header = std::string(signature) + version + '\0';
  for (size_t byte = 0; byte < length_size(version); ++byte) header += static_cast<char>(text.size() >> 8 * byte);
  return header + text;
}

}  // namespace

NpyArray read_npy(std::string file) {
  if (!file.starts_with(signature) || file.size() < length_position + 4) throw Unreadable("it is not a NumPy array");
  const char version = file[signature.size()];
  const size_t start = length_position + length_size(version);
  const uint64_t length = record_at<uint32_t>(file, length_position, "") & low_mask(8 * length_size(version));
  if (start + length > file.size()) throw Unreadable("its header is cut short");

  NpyArray array = {.header = file.substr(0, start + length)};
  array.data = std::move(file.erase(0, start + length));
  const Fields fields(std::string_view(array.header).substr(start));
  array.layout.shape = parse_shape(fields.shape);
  const std::string_view plain_type = unquoted(fields.type);
  if (plain_type.empty()) {
    check_record_type(fields.type);
  } else {
    parse_plain_type(plain_type, array.layout);
  }
  const uint64_t element_size = checked_element_size(array.layout, array.data.size());

  const bool is_big_endian = plain_type.starts_with('>');
  const bool is_fortran = fields.is_fortran == "True";
  if (is_big_endian) swap_bytes(array.layout, array.data);
  if (is_fortran) array.data = in_c_order(array.data, array.layout.shape, element_size);
  if (is_big_endian || is_fortran) {
    std::string type(fields.type);
    if (is_big_endian) type[1] = '<';
    array.header = make_header(type, array.layout.shape, version);
  }
  return array;
}

std::string npy_header(const NpyLayout& layout) {
  return make_header(fmt::format("'<{}{}'", layout.kind, layout.size), layout.shape, 1);
}

}  // namespace heddle::binary

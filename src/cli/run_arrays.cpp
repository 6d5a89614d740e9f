#include "cli/run_arrays.h"

#include <fmt/format.h>

#include <cstring>

#include "binary/bytes.h"
#include "binary/npy.h"
#include "driver/files.h"
#include "ir/evaluate.h"
#include "support/error.h"
#include "support/saved_text.h"

namespace heddle {
namespace {

bool is_npy(std::string_view path) { return has_extension(path, ".npy"); }

Array from_npy(binary::NpyArray array) {
  const NumberType number = number_type_named(fmt::format("{}{}", array.layout.kind, 8 * array.layout.size));
  ArrayLayout layout = {.shape = {array.data.size()}, .npy_header = std::move(array.header)};
  if (number.size != 0) {
    layout.element = number;
    layout.shape = std::move(array.layout.shape);
  }
  return {std::move(layout), std::move(array.data)};
}

std::string npy_header_for(const ArrayLayout& layout) {
  if (!layout.npy_header.empty()) return layout.npy_header;
  return binary::npy_header({static_cast<char>(layout.element.kind), layout.element.size, layout.shape});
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
  std::string contents = read_file(path);
  if (!is_npy(path)) return {{.shape = {contents.size()}}, std::move(contents)};
  try {
    return from_npy(binary::read_npy(std::move(contents)));
  } catch (const binary::Unreadable& error) {
    throw UsageError(fmt::format("cannot use '{}': {}", path, error.what()));
  }
}

std::string encode_array(const std::string& path, const ArrayLayout& layout, std::span<const uint8_t> bytes) {
  if (path == "-") return array_text(layout, bytes);
  std::string contents;
  if (is_npy(path)) contents = npy_header_for(layout);
  contents.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return contents;
}

}  // namespace heddle

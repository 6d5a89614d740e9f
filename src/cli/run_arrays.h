// The arrays that `heddle run` reads and writes: NumPy's `.npy` files, raw bytes and text.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// NumPy's letters.
enum class NumberKind : char { signed_integer = 'i', unsigned_integer = 'u', real = 'f' };

struct NumberType {
  NumberKind kind = NumberKind::unsigned_integer;
  unsigned size = 1;  ///< In bytes.
};

inline constexpr std::string_view number_type_names = "i8, u8, i16, u16, i32, u32, i64, u64, f16, f32 and f64";

/// The type that a name such as `i32` stands for. Its size is 0 if there is none.
NumberType number_type_named(std::string_view name);

struct ArrayLayout {
  NumberType element;  ///< Bytes, if the elements are not plain numbers.
  std::vector<uint64_t> shape;
  std::string npy_header;  ///< If it was read from a `.npy` file.
};

struct Array {
  ArrayLayout layout;
  std::string bytes;
};

/// Throws `UsageError` for a `.npy` file that is malformed.
Array read_array(const std::string& path);

/// The contents of the file `path` for an array. For `-` they are text, with a line for each row.
std::string encode_array(const std::string& path, const ArrayLayout& layout, std::span<const uint8_t> bytes);

}  // namespace heddle

// NumPy's `.npy` files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::binary {

struct NpyLayout {
  char kind = 'V';    ///< NumPy's letter for the elements: `i`, `u`, `f` and so on. `V` for records.
  uint64_t size = 0;  ///< Of an element, in bytes. 0 for records, whose fields are not looked into.
  std::vector<uint64_t> shape;
};

/// Little-endian and in C's order, however it was saved.
struct NpyArray {
  NpyLayout layout;
  std::string header;  ///< With `data` after it, it is a file.
  std::string data;
};

/// Throws `Unreadable`.
NpyArray read_npy(std::string file);

/// For a little-endian array of numbers in C's order.
std::string npy_header(const NpyLayout& layout);

}  // namespace heddle::binary

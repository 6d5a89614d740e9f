// Where the bytes of a rectangular copy lie.
#pragma once

#include <cstddef>

namespace heddle::opencl {

/// Slices of rows of bytes. Rows are numbered through all the slices; their offsets rise, and they do not overlap.
struct Rectangle {
  size_t start = 0;
  size_t row_bytes = 0;
  size_t rows_per_slice = 1;
  size_t slices = 1;
  size_t row_pitch = 0;
  size_t slice_pitch = 0;

  /// From the arguments of a call, in which a pitch of 0 means no gaps. Throws `Failure` if they are invalid.
  static Rectangle of(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch);

  [[nodiscard]] size_t rows() const { return rows_per_slice * slices; }
  [[nodiscard]] size_t offset_of(size_t row) const {
    return start + row / rows_per_slice * slice_pitch + row % rows_per_slice * row_pitch;
  }
  /// From the first byte to the last.
  [[nodiscard]] size_t extent() const { return offset_of(rows() - 1) - start + row_bytes; }
};

bool overlap(const Rectangle& left, const Rectangle& right);

}  // namespace heddle::opencl

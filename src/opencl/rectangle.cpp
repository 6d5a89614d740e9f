#include "opencl/rectangle.h"

#include "opencl/api.h"

namespace heddle::opencl {
namespace {

size_t multiply_add(size_t count, size_t pitch, size_t offset) {
  const __uint128_t result = __uint128_t{count} * pitch + offset;
  require(result <= SIZE_MAX);
  return static_cast<size_t>(result);
}

}  // namespace

Rectangle Rectangle::of(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch) {
  require(origin != nullptr && region != nullptr && region[0] != 0 && region[1] != 0 && region[2] != 0);
  if (row_pitch == 0) row_pitch = region[0];
  const size_t slice_bytes = multiply_add(region[1], row_pitch, 0);
  if (slice_pitch == 0) slice_pitch = slice_bytes;
  require(row_pitch >= region[0] && slice_pitch >= slice_bytes && slice_pitch % row_pitch == 0);
  const size_t start = multiply_add(origin[2], slice_pitch, multiply_add(origin[1], row_pitch, origin[0]));
  multiply_add(region[2], slice_pitch, start);  // So no later offset can overflow.
  return {start, region[0], region[1], region[2], row_pitch, slice_pitch};
}

bool overlap(const Rectangle& left, const Rectangle& right) {
  for (size_t left_row = 0, right_row = 0; left_row < left.rows() && right_row < right.rows();) {
    if (left.offset_of(left_row) + left.row_bytes <= right.offset_of(right_row)) {
      ++left_row;
    } else if (right.offset_of(right_row) + right.row_bytes <= left.offset_of(left_row)) {
      ++right_row;
    } else {
      return true;
    }
  }
  return false;
}

}  // namespace heddle::opencl

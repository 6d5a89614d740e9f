// Buffers, and the commands that move their bytes.

#include <array>
#include <numeric>

#include "opencl/fixture.h"

namespace heddle::test {
namespace {

using Buffers = OpenclTest;
using Sizes = std::array<size_t, 3>;

constexpr const char* negate = "kernel void k(global int *a) { a[get_global_id(0)] *= -1; }";

Ints counting(size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_F(Buffers, CreationIsChecked) {
  int host = 0;
  EXPECT_EQ(refusal(clCreateBuffer, context, 0, 0, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(refusal(clCreateBuffer, context, 0, SIZE_MAX, nullptr), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(refusal(clCreateBuffer, context, 0, 4, &host), CL_INVALID_HOST_PTR);
  EXPECT_EQ(refusal(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4, nullptr), CL_INVALID_HOST_PTR);
  EXPECT_EQ(refusal(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(refusal(clCreateBuffer, context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, &host), CL_INVALID_VALUE);
}

TEST_F(Buffers, WriteCopyAndFillRanges) {
  cl_mem values = buffer(Ints(80));
  const Ints written = {1, 2, 3};
  const Ints pattern = {8, 9};
  EXPECT_OK(clEnqueueWriteBuffer(queue, values, CL_FALSE, 4, 12, written.data(), 0, nullptr, nullptr));
  EXPECT_OK(clEnqueueCopyBuffer(queue, values, values, 8, 16, 8, 0, nullptr, nullptr));
  EXPECT_OK(clEnqueueFillBuffer(queue, values, pattern.data(), 8, 24, 288, 0, nullptr, nullptr));
  Ints expected = {0, 1, 2, 3, 2, 3};
  while (expected.size() < 78) expected.insert(expected.end(), pattern.begin(), pattern.end());
  expected.resize(80);
  EXPECT_EQ(read(values), expected);
}

TEST_F(Buffers, RangesAreChecked) {
  cl_mem values = buffer(Ints(4));
  Ints host(4);
  EXPECT_EQ(clEnqueueReadBuffer(queue, values, CL_TRUE, 4, 16, host.data(), 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueReadBuffer(queue, values, CL_TRUE, SIZE_MAX, 2, host.data(), 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueWriteBuffer(queue, values, CL_TRUE, 0, 4, nullptr, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, values, values, 0, 4, 8, 0, nullptr, nullptr), CL_MEM_COPY_OVERLAP);
  EXPECT_EQ(clEnqueueFillBuffer(queue, values, host.data(), 3, 0, 6, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clEnqueueFillBuffer(queue, values, host.data(), 4, 2, 4, 0, nullptr, nullptr), CL_INVALID_VALUE);
  cl_mem hidden = buffer({1}, CL_MEM_HOST_WRITE_ONLY);
  EXPECT_EQ(clEnqueueReadBuffer(queue, hidden, CL_TRUE, 0, 4, host.data(), 0, nullptr, nullptr), CL_INVALID_OPERATION);
  EXPECT_EQ(refusal(clEnqueueMapBuffer, queue, hidden, CL_TRUE, CL_MAP_READ, 0, 4, 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
}

TEST_F(Buffers, ReadAndWriteRectangles) {
  cl_mem cube = buffer(counting(27));
  const Sizes corner = {4, 1, 1};
  const Sizes zero = {};
  const Sizes region = {8, 2, 2};
  Ints host(8);
  EXPECT_OK(clEnqueueReadBufferRect(queue, cube, CL_TRUE, corner.data(), zero.data(), region.data(), 12, 36, 0, 0,
                                    host.data(), 0, nullptr, nullptr));
  EXPECT_EQ(host, Ints({13, 14, 16, 17, 22, 23, 25, 26}));
  cl_mem wide = buffer(Ints(12));
  EXPECT_OK(clEnqueueWriteBufferRect(queue, wide, CL_TRUE, zero.data(), zero.data(), region.data(), 12, 0, 0, 0,
                                     host.data(), 0, nullptr, nullptr));
  EXPECT_EQ(read(wide), Ints({13, 14, 0, 16, 17, 0, 22, 23, 0, 25, 26, 0}));

  const auto read_from = [&](const Sizes& origin, size_t row_pitch, size_t slice_pitch) {
    return clEnqueueReadBufferRect(queue, cube, CL_TRUE, origin.data(), zero.data(), region.data(), row_pitch,
                                   slice_pitch, 0, 0, host.data(), 0, nullptr, nullptr);
  };
  EXPECT_EQ(read_from({5, 1, 1}, 12, 36), CL_INVALID_VALUE);
  EXPECT_EQ(read_from({0, 0, size_t{1} << 62}, 12, 36), CL_INVALID_VALUE);
  EXPECT_EQ(read_from(zero, 4, 0), CL_INVALID_VALUE);
  EXPECT_EQ(read_from(zero, 12, 30), CL_INVALID_VALUE);
}

TEST_F(Buffers, RectanglesMayInterleaveButNotOverlap) {
  cl_mem square = buffer(counting(8));
  const Sizes zero = {};
  const Sizes region = {8, 2, 1};
  const auto copy_to = [&](const Sizes& origin) {
    return clEnqueueCopyBufferRect(queue, square, square, zero.data(), origin.data(), region.data(), 16, 0, 16, 0, 0,
                                   nullptr, nullptr);
  };
  EXPECT_EQ(copy_to({7, 0, 0}), CL_MEM_COPY_OVERLAP);
  EXPECT_OK(copy_to({8, 0, 0}));
  EXPECT_EQ(read(square), Ints({0, 1, 0, 1, 4, 5, 4, 5}));
}

TEST_F(Buffers, ASubBufferIsPartOfItsParent) {
  cl_mem parent = buffer(counting(40));
  cl_mem part = sub_buffer(parent, {128, 8});
  cl_kernel negation = kernel(negate);
  set(negation, part);
  EXPECT_OK(launch(negation, 2));
  Ints expected = counting(40);
  expected[32] = -32;
  expected[33] = -33;
  EXPECT_EQ(read(parent), expected);
  EXPECT_EQ(read(part), Ints({-32, -33}));
  EXPECT_EQ(ask<cl_mem>(clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT), parent);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, parent, part, 124, 0, 8, 0, nullptr, nullptr), CL_MEM_COPY_OVERLAP);
}

TEST_F(Buffers, SubBuffersAreChecked) {
  cl_mem parent = buffer(Ints(64), CL_MEM_READ_ONLY);
  const auto refused = [](cl_mem whole, cl_buffer_region region, cl_mem_flags flags = 0) {
    return refusal(clCreateSubBuffer, whole, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  EXPECT_EQ(refused(parent, {4, 4}), CL_MISALIGNED_SUB_BUFFER_OFFSET);
  EXPECT_EQ(refused(parent, {128, 129}), CL_INVALID_VALUE);
  EXPECT_EQ(refused(parent, {0, 0}), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(refused(parent, {0, 4}, CL_MEM_READ_WRITE), CL_INVALID_VALUE);
  cl_mem part = sub_buffer(parent, {0, 4}, CL_MEM_HOST_NO_ACCESS);
  EXPECT_EQ(refused(part, {0, 4}), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(ask<cl_mem_flags>(clGetMemObjectInfo, part, CL_MEM_FLAGS),
            CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_COPY_HOST_PTR);
}

TEST_F(Buffers, AMapOfAHostPointerIsThatPointer) {
  Ints host = {1, 2, 3, 4};
  cl_mem values = create(clReleaseMemObject, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 12, &host[1]);
  cl_kernel negation = kernel(negate);
  set(negation, values);
  EXPECT_OK(launch(negation, 3));
  void* mapped = clEnqueueMapBuffer(queue, values, CL_TRUE, CL_MAP_READ, 4, 8, 0, nullptr, nullptr, nullptr);
  EXPECT_EQ(mapped, &host[2]);
  EXPECT_EQ(host, Ints({1, -2, -3, -4}));
  EXPECT_OK(clEnqueueUnmapMemObject(queue, values, mapped, 0, nullptr, nullptr));
}

TEST_F(Buffers, MapsAreCounted) {
  cl_mem values = buffer({1, 2});
  void* mapped = clEnqueueMapBuffer(queue, values, CL_TRUE, CL_MAP_WRITE, 4, 4, 0, nullptr, nullptr, nullptr);
  *static_cast<int*>(mapped) = 9;
  EXPECT_EQ(clEnqueueUnmapMemObject(queue, values, mapped, 1, nullptr, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(ask<cl_uint>(clGetMemObjectInfo, values, CL_MEM_MAP_COUNT), 1);
  EXPECT_OK(clEnqueueUnmapMemObject(queue, values, mapped, 0, nullptr, nullptr));
  EXPECT_EQ(clEnqueueUnmapMemObject(queue, values, mapped, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(read(values), Ints({1, 9}));
}

TEST_F(Buffers, AReleasedBufferLastsUntilItsCommandsEnd) {
  int host = 5;
  cl_mem values = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, &host, nullptr);
  std::string order;
  EXPECT_OK(clSetMemObjectDestructorCallback(
      values, [](cl_mem, void* text) { *static_cast<std::string*>(text) += "first"; }, &order));
  EXPECT_OK(clSetMemObjectDestructorCallback(
      values, [](cl_mem, void* text) { *static_cast<std::string*>(text) += "second "; }, &order));
  cl_event gate = user_event();
  cl_kernel negation = kernel(negate);
  set(negation, values);
  EXPECT_OK(clEnqueueTask(queue, negation, 1, &gate, nullptr));
  EXPECT_OK(clReleaseMemObject(values));
  EXPECT_EQ(order, "");
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(host, -5);
  EXPECT_EQ(order, "second first");
  EXPECT_EQ(launch(negation, 1), CL_INVALID_KERNEL_ARGS);
}

}  // namespace
}  // namespace heddle::test

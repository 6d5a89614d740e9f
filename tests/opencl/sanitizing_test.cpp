// HEDDLE_SANITIZE. These tests run both with and without it.

#include <string_view>

#include "opencl/fixture.h"

namespace heddle::test {
namespace {

class Sanitizing : public OpenclTest {
 protected:
  /// The launch must fail with that finding if the sanitizer is on, and succeed if not.
  void expect_finding(cl_kernel kernel, size_t items, std::string_view finding) const {
    const char* setting = std::getenv("HEDDLE_SANITIZE");
    const bool is_on = setting != nullptr && std::string_view(setting) == "1";
    testing::internal::CaptureStderr();
    EXPECT_OK(launch(kernel, items));
    const std::string printed = testing::internal::GetCapturedStderr();
    EXPECT_EQ(printed.find(finding) != std::string::npos, is_on) << printed;
    EXPECT_EQ(clFinish(queue), is_on ? CL_OUT_OF_RESOURCES : CL_SUCCESS);
  }
};

TEST_F(Sanitizing, FindsARace) {
  cl_kernel racing = kernel("kernel void k(global int *out) { *out = get_global_id(0); }");
  set(racing, buffer(Ints(1)));
  expect_finding(racing, 2, "data race");
}

TEST_F(Sanitizing, ABufferIsInitialisedByEachKindOfWrite) {
  cl_mem values = create(clReleaseMemObject, clCreateBuffer, context, 0, 5 * sizeof(int), nullptr);
  const int seven = 7;
  EXPECT_OK(clEnqueueWriteBuffer(queue, values, CL_TRUE, 0, 4, &seven, 0, nullptr, nullptr));
  EXPECT_OK(clEnqueueFillBuffer(queue, values, &seven, 4, 4, 4, 0, nullptr, nullptr));
  EXPECT_OK(clEnqueueCopyBuffer(queue, values, values, 0, 8, 4, 0, nullptr, nullptr));
  void* mapped = clEnqueueMapBuffer(queue, values, CL_TRUE, CL_MAP_WRITE, 12, 4, 0, nullptr, nullptr, nullptr);
  *static_cast<int*>(mapped) = seven;
  EXPECT_OK(clEnqueueUnmapMemObject(queue, values, mapped, 0, nullptr, nullptr));

  cl_kernel increment = kernel("kernel void k(global int *values) { ++values[get_global_id(0)]; }");
  set(increment, values);
  EXPECT_OK(launch(increment, 4));
  EXPECT_EQ(read(values), Ints({8, 8, 8, 8, 0}));
  expect_finding(increment, 5, "at offset 16 of buffer 1");
}

}  // namespace
}  // namespace heddle::test

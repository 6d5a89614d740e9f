#pragma once

#include "opencl/executable.h"

namespace heddle::opencl {

/// The outcome of the last build, compilation or link. It never changes; the next one replaces it.
struct Build {
  cl_build_status status = CL_BUILD_NONE;
  std::string options;
  std::string log;
  Binary binary;
  std::shared_ptr<Executable> executable;
};

class Program : public ObjectOf<cl_program, CL_INVALID_PROGRAM> {
 public:
  enum class Origin : uint8_t { source, binary, link };

  Program(std::shared_ptr<Context> context, Origin origin, std::string source = {}, Binary binary = {});

  [[nodiscard]] std::shared_ptr<const Build> last_build() const;
  /// Returns a build with the options and the present binary. Throws `Failure` if there are kernels or another build.
  Build begin_build(const char* options);
  void end_build(Build build);

  /// No build can begin while a kernel is attached. Throws `Failure` if there is no executable.
  std::shared_ptr<Executable> attach_kernel();
  void detach_kernel();

  const std::shared_ptr<Context> context;
  const Origin origin;
  const std::string source;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Build> build_;
  size_t kernels_ = 0;
};

}  // namespace heddle::opencl

#pragma once

#include "opencl/buffer.h"
#include "opencl/program.h"

namespace heddle::opencl {

/// The arguments of one launch, and the buffers that it keeps alive.
struct Bindings {
  std::vector<execute::Argument> arguments;
  std::vector<std::shared_ptr<Buffer>> buffers;
};

class Kernel : public ObjectOf<cl_kernel, CL_INVALID_KERNEL> {
 public:
  /// Throws `Failure` unless the program has been built and has such a kernel.
  Kernel(const std::shared_ptr<Program>& program, std::string_view name);
  ~Kernel();

  [[nodiscard]] const KernelCode& code() const { return *code_; }
  void set_argument(cl_uint index, size_t size, const void* value);
  /// Throws `Failure` if an argument is not set, or is a buffer that no longer exists.
  [[nodiscard]] Bindings bindings() const;
  /// Of its variables and of the arguments that are set.
  [[nodiscard]] uint64_t local_bytes() const;

  const std::shared_ptr<Context> context;
  const std::shared_ptr<Program> program;
  const std::shared_ptr<Executable> executable;

 private:
  struct Setting {
    execute::Argument value;
    std::weak_ptr<Buffer> buffer;  ///< If the value is an address. The specification forbids a kernel to retain it.
  };

  [[nodiscard]] Setting buffer_setting(size_t size, const void* value) const;

  const KernelCode* code_ = nullptr;
  mutable std::mutex mutex_;
  std::vector<std::optional<Setting>> settings_;
};

}  // namespace heddle::opencl

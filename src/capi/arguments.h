// From the arguments as the caller gave them to those that the executor takes.
#pragma once

#include <map>
#include <variant>

#include "capi/kernel.h"

namespace heddle::capi {

struct Integer {
  uint64_t magnitude = 0;
  bool is_negative = false;
};

struct HostBuffer {
  const void* memory = nullptr;
  size_t size = 0;
  bool is_read_only = false;

  friend auto operator<=>(const HostBuffer&, const HostBuffer&) = default;
};

using GivenArgument = std::variant<Integer, double, execute::Aggregate, HostBuffer, execute::SharedBytes>;

/// The caller's buffers are in device memory for as long as this lives.
class BoundArguments {
 public:
  explicit BoundArguments(execute::Memory& memory) : memory_(memory) {}
  BoundArguments(const BoundArguments&) = delete;
  BoundArguments& operator=(const BoundArguments&) = delete;
  ~BoundArguments();

  /// Throws `UsageError` unless each parameter has an argument that suits it.
  std::vector<execute::Argument> bind(const heddle_kernel& kernel, std::span<const GivenArgument> given);

 private:
  execute::Argument bind_buffer(const HostBuffer& buffer, const std::string& label);

  execute::Memory& memory_;
  /// One that is passed twice has one address, so that the kernel and the sanitizer see that it is the same.
  std::map<HostBuffer, execute::DeviceAddress> buffers_;
};

}  // namespace heddle::capi

#pragma once

#include "opencl/context.h"

namespace heddle::opencl {

class Buffer : public ObjectOf<cl_mem, CL_INVALID_MEM_OBJECT> {
 public:
  struct Destructor {
    void (*function)(cl_mem buffer, void* user_data) = nullptr;
    void* user_data = nullptr;
  };

  /// With `CL_MEM_USE_HOST_PTR`, kernels work in the host's bytes themselves.
  Buffer(std::shared_ptr<Context> context, cl_mem_flags flags, size_t size, void* host);
  Buffer(const std::shared_ptr<Buffer>& parent, cl_mem_flags flags, const cl_buffer_region& region);
  ~Buffer();

  /// The buffer that owns the bytes.
  [[nodiscard]] const Buffer& whole() const { return parent ? *parent : *this; }
  /// Throws `Failure` unless the buffer has all these bytes, and there is at least one.
  void check_range(size_t offset, size_t size) const;
  void check_host_access(bool reads, bool writes) const;
  /// Tells the sanitizer of bytes that the host writes.
  void mark_initialised(size_t offset, size_t size) const;

  void add_destructor(const Destructor& destructor);
  void add_mapping(void* pointer);
  /// Throws `Failure` if there is no such mapping.
  void remove_mapping(void* pointer);
  [[nodiscard]] cl_uint mapping_count() const;

  const std::shared_ptr<Context> context;
  const std::shared_ptr<Buffer> parent;
  const cl_mem_flags flags;
  const size_t origin = 0;  ///< In the parent.
  execute::DeviceAddress address;
  std::span<uint8_t> bytes;

 private:
  mutable std::mutex mutex_;
  std::vector<Destructor> destructors_;
  std::vector<void*> mappings_;
};

}  // namespace heddle::opencl

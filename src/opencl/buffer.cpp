#include "opencl/buffer.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "opencl/device.h"
#include "support/error.h"

namespace heddle::opencl {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_mem_flags host_access = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags placement = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

void check_flags(cl_mem_flags flags, cl_mem_flags allowed) {
  require((flags & ~allowed) == 0);
  require(std::popcount(flags & kernel_access) <= 1 && std::popcount(flags & host_access) <= 1);
  require((flags & CL_MEM_USE_HOST_PTR) == 0 || (flags & placement) == CL_MEM_USE_HOST_PTR);
}

/// One group of a sub-buffer's flags. It may ask for its parent's rights or for fewer.
cl_mem_flags inherit(cl_mem_flags asked, cl_mem_flags parent) {
  if (asked == 0) return parent;
  require(asked == parent || parent == 0 || parent == CL_MEM_READ_WRITE || asked == CL_MEM_HOST_NO_ACCESS);
  return asked;
}

cl_mem create_buffer(cl_context handle, cl_mem_flags flags, size_t size, void* host) {
  const auto context = find<Context>(handle);
  check_flags(flags, kernel_access | host_access | placement);
  require(size != 0 && size <= limits::buffer_bytes, CL_INVALID_BUFFER_SIZE);
  require((host != nullptr) == ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0), CL_INVALID_HOST_PTR);
  try {
    return hand_over(make<Buffer>(context, flags != 0 ? flags : CL_MEM_READ_WRITE, size, host));
  } catch (const UsageError&) {
    throw Failure{CL_MEM_OBJECT_ALLOCATION_FAILURE};
  }
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type, const void* details) {
  const auto parent = find<Buffer>(handle);
  require(!parent->parent, CL_INVALID_MEM_OBJECT);
  check_flags(flags, kernel_access | host_access);
  flags = inherit(flags & kernel_access, parent->flags & kernel_access) |
          inherit(flags & host_access, parent->flags & host_access) | (parent->flags & placement);
  require(type == CL_BUFFER_CREATE_TYPE_REGION && details != nullptr);
  const auto& region = *static_cast<const cl_buffer_region*>(details);
  require(region.size != 0, CL_INVALID_BUFFER_SIZE);
  parent->check_range(region.origin, region.size);
  require(region.origin % limits::buffer_alignment == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET);
  return hand_over(make<Buffer>(parent, flags, region));
}

void set_destructor(cl_mem handle, decltype(Buffer::Destructor::function) function, void* user_data) {
  const auto buffer = find<Buffer>(handle);
  require(function != nullptr);
  buffer->add_destructor({function, user_data});
}

Answer describe_buffer(cl_mem handle, cl_mem_info question) {
  const auto buffer = find<Buffer>(handle);
  switch (question) {
    case CL_MEM_TYPE: return Answer::value<cl_mem_object_type>(CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS: return Answer::value<cl_mem_flags>(buffer->flags);
    case CL_MEM_SIZE: return Answer::value<size_t>(buffer->bytes.size());
    case CL_MEM_HOST_PTR:
      return Answer::value<void*>((buffer->flags & CL_MEM_USE_HOST_PTR) != 0 ? buffer->bytes.data() : nullptr);
    case CL_MEM_MAP_COUNT: return Answer::value<cl_uint>(buffer->mapping_count());
    case CL_MEM_REFERENCE_COUNT: return Answer::value<cl_uint>(buffer->references());
    case CL_MEM_CONTEXT: return Answer::value<cl_context>(buffer->context->handle());
    case CL_MEM_ASSOCIATED_MEMOBJECT: return Answer::value<cl_mem>(buffer->parent ? buffer->parent->handle() : nullptr);
    case CL_MEM_OFFSET: return Answer::value<size_t>(buffer->origin);
    default: throw Failure{CL_INVALID_VALUE};
  }
}

}  // namespace

Buffer::Buffer(std::shared_ptr<Context> context, cl_mem_flags flags, size_t size, void* host)
    : context(std::move(context)), flags(flags) {
  // `CL_MEM_READ_ONLY` is not enforced: the specification leaves a write to such a buffer undefined.
  const execute::BufferOptions options = {
      .alignment = limits::buffer_alignment,
      .host = (flags & CL_MEM_USE_HOST_PTR) != 0 ? static_cast<uint8_t*>(host) : nullptr,
      .is_uninitialised = settings().sanitizes && host == nullptr};
  Context& owner = *this->context;
  const std::scoped_lock lock(owner.executor_mutex);
  address = owner.memory.allocate(options.host != nullptr ? size : padded_size(size),
                                  fmt::format("buffer {}", ++owner.buffers_created), options);
  bytes = owner.memory.bytes(address).first(size);
  if ((flags & CL_MEM_COPY_HOST_PTR) != 0) std::memcpy(bytes.data(), host, size);
}

Buffer::Buffer(const std::shared_ptr<Buffer>& parent, cl_mem_flags flags, const cl_buffer_region& region)
    : context(parent->context),
      parent(parent),
      flags(flags),
      origin(region.origin),
      address{parent->address.bits + origin},
      bytes(parent->bytes.subspan(origin, region.size)) {}

Buffer::~Buffer() {
  if (!parent) {
    const std::scoped_lock lock(context->executor_mutex);
    context->memory.release(address);
  }
  for (; !destructors_.empty(); destructors_.pop_back()) {
    destructors_.back().function(handle(), destructors_.back().user_data);
  }
}

void Buffer::check_range(size_t offset, size_t size) const {
  require(size != 0 && offset <= bytes.size() && size <= bytes.size() - offset);
}

void Buffer::check_host_access(bool reads, bool writes) const {
  require(!reads || (flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0, CL_INVALID_OPERATION);
  require(!writes || (flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0, CL_INVALID_OPERATION);
}

void Buffer::mark_initialised(size_t offset, size_t size) const {
  if (!settings().sanitizes) return;
  const std::scoped_lock lock(context->executor_mutex);
  context->memory.mark_initialised({address.bits + offset}, size);
}

void Buffer::add_destructor(const Destructor& destructor) {
  const std::scoped_lock lock(mutex_);
  destructors_.push_back(destructor);
}

void Buffer::add_mapping(void* pointer) {
  const std::scoped_lock lock(mutex_);
  mappings_.push_back(pointer);
}

void Buffer::remove_mapping(void* pointer) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(mappings_, pointer);
  require(found != mappings_.end());
  mappings_.erase(found);
}

cl_uint Buffer::mapping_count() const {
  const std::scoped_lock lock(mutex_);
  return mappings_.size();
}

void add_buffer_entries(cl_icd_dispatch& table) {
  table.clCreateBuffer = creator<create_buffer>;
  table.clCreateSubBuffer = creator<create_sub_buffer>;
  table.clRetainMemObject = entry<retain<Buffer>>;
  table.clReleaseMemObject = entry<release<Buffer>>;
  table.clSetMemObjectDestructorCallback = entry<set_destructor>;
  table.clGetMemObjectInfo = entry<query<describe_buffer, cl_mem>>;
}

}  // namespace heddle::opencl

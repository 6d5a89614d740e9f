#include "opencl/api.h"

#include <algorithm>
#include <cstdio>

#include "support/error.h"

namespace heddle::opencl {

cl_int current_error() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const std::bad_alloc&) {
    return CL_OUT_OF_HOST_MEMORY;
  } catch (const InputError& error) {
    std::fprintf(stderr, "%s\n", error.what());
  } catch (const UsageError& error) {
    std::fprintf(stderr, "heddle: error: %s\n", error.what());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heddle: internal error: %s\n", error.what());
  } catch (...) {
    std::fputs("heddle: error: a callback threw an exception\n", stderr);
  }
  return CL_OUT_OF_RESOURCES;
}

void Answer::give(size_t room, void* destination, size_t* size) const {
  if (destination != nullptr) {
    require(room >= bytes_.size());
    std::ranges::copy(bytes_, static_cast<char*>(destination));
  }
  if (size != nullptr) *size = bytes_.size();
}

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch entries{};
    for (const auto add : {add_platform_entries, add_device_entries, add_context_entries, add_event_entries,
                           add_queue_entries, add_buffer_entries, add_transfer_entries, add_program_entries,
                           add_build_entries, add_kernel_entries, add_launch_entries, add_unsupported_entries}) {
      add(entries);
    }
    return entries;
  }();
  return table;
}

}  // namespace heddle::opencl

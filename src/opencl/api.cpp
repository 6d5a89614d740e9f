#include "opencl/api.h"

#include <algorithm>
#include <cstdio>
#include <string>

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

void Answer::text(std::string_view answer) const {
  const std::string terminated(answer);
  list<char>({terminated.c_str(), terminated.size() + 1});
}

void Answer::bytes(std::span<const std::byte> answer) const {
  if (destination != nullptr) {
    require(room >= answer.size());
    std::ranges::copy(answer, static_cast<std::byte*>(destination));
  }
  if (size != nullptr) *size = answer.size();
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

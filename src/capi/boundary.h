// What stands between the caller's process and the compiler: no exception gets out, and no setting of the caller's
// thread gets in.
#pragma once

#include <absl/functional/function_ref.h>

#include "capi/log.h"

namespace heddle::capi {

/// Runs `work` with a new log, which goes to `*log` if that is wanted, and turns what it throws into a status.
heddle_status attempt(heddle_log** log, absl::FunctionRef<void(heddle_log&)> work) noexcept;

/// Runs `work` on a thread of its own, waits for it, and passes on what it throws. The caller's stack may be very
/// small, and its rounding mode or flushing of denormals would change what constants fold to and kernels compute.
void run_apart(absl::FunctionRef<void()> work);

/// Throws `UsageError` if a pointer that the caller gave is null.
void require(const void* pointer, std::string_view parameter);

/// The caller's bytes, which may be at null if there are none.
std::string_view given_bytes(const void* bytes, size_t size, std::string_view parameter);

/// For the functions that change an object and have no log.
template <typename Object, typename Change>
heddle_status change(Object* object, const Change& apply) noexcept {
  return attempt(nullptr, [&](heddle_log&) {
    require(object, "object");
    apply(*object);
  });
}

}  // namespace heddle::capi

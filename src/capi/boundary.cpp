#include "capi/boundary.h"

#include <fmt/core.h>
#include <pthread.h>

#include <cfenv>
#include <memory>

#include "support/error.h"

namespace heddle::capi {
namespace {

/// Only the pages that are touched cost memory.
constexpr size_t stack_size = size_t{64} << 20;

struct Task {
  absl::FunctionRef<void()> work;
  std::exception_ptr failure;
};

void* run_task(void* argument) {
  Task& task = *static_cast<Task*>(argument);
  std::fesetenv(FE_DFL_ENV);
  try {
    task.work();
  } catch (...) {
    task.failure = std::current_exception();
  }
  return nullptr;
}

heddle_status status_of(absl::FunctionRef<void(heddle_log&)> work, heddle_log& log) {
  try {
    work(log);
    return HEDDLE_OK;
  } catch (const InputError& error) {
    log.add_failure(error.what());
    return HEDDLE_INPUT_ERROR;
  } catch (const UsageError& error) {
    log.add_error("error", error.what());
    return HEDDLE_USAGE_ERROR;
  } catch (const std::bad_alloc&) {
    log.add_error("error", "out of memory");
    return HEDDLE_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    log.add_error("internal error", error.what());
    return HEDDLE_INTERNAL_ERROR;
  }
}

}  // namespace

heddle_status attempt(heddle_log** log, absl::FunctionRef<void(heddle_log&)> work) noexcept {
  if (log != nullptr) *log = nullptr;
  try {
    auto kept = std::make_unique<heddle_log>();
    const heddle_status status = status_of(work, *kept);
    if (log != nullptr) *log = kept.release();
    return status;
  } catch (const std::bad_alloc&) {
    return HEDDLE_OUT_OF_MEMORY;
  }
}

void run_apart(absl::FunctionRef<void()> work) {
  Task task = {work};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  pthread_t thread = {};
  const int error = pthread_create(&thread, &attributes, run_task, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::bad_alloc();
  pthread_join(thread, nullptr);
  if (task.failure) std::rethrow_exception(task.failure);
}

void require(const void* pointer, std::string_view parameter) {
  if (pointer == nullptr) throw UsageError(fmt::format("'{}' is a null pointer", parameter));
}

std::string_view given_bytes(const void* bytes, size_t size, std::string_view parameter) {
  if (size != 0) require(bytes, parameter);
  return {static_cast<const char*>(bytes), size};
}

}  // namespace heddle::capi

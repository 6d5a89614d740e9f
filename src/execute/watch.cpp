#include "execute/watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace heddle::execute {
namespace {

/// Enough that reading the clock costs nothing, and few enough that even the sanitizer is stopped promptly.
constexpr uint64_t instructions_between_checks = 50'000;

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Watch::Watch(const Launch& launch)
    : due_(std::min(instructions_between_checks, launch.instruction_limit)), launch_(&launch), start_(seconds_now()) {}

std::optional<std::string> Watch::check(uint64_t instructions, uint64_t block) {
  if (instructions > launch_->instruction_limit) {
    return fmt::format("still running after the limit of {} instructions", launch_->instruction_limit);
  }
  if (launch_->timeout_seconds > 0 && seconds_now() - start_ > launch_->timeout_seconds) {
    return fmt::format("still running after the timeout of {:g} s", launch_->timeout_seconds);
  }
  if (launch_->on_progress) launch_->on_progress(block);
  due_ = std::min(instructions + instructions_between_checks, launch_->instruction_limit);
  return {};
}

}  // namespace heddle::execute

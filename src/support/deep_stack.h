#pragma once

#include <functional>
#include <optional>

namespace heddle {

/// Calls `work` on this thread, but with a stack of its own, and passes on what it throws.
///
/// Clang and LLVM recurse as deeply as their input is nested. This stack holds all that the limits on input allow,
/// however small the caller's is, and takes memory only as it is used.
void call_on_deep_stack(const std::function<void()>& work);

template <typename Work>
auto on_deep_stack(const Work& work) {
  std::optional<decltype(work())> result;
  call_on_deep_stack([&] { result.emplace(work()); });
  return *std::move(result);
}

}  // namespace heddle

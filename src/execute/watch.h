// Ends a launch that has run for too long, and tells its caller how far it is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "execute/arguments.h"

namespace heddle::execute {

/// Each host thread has a copy, which it asks wherever the code could go on for ever. The time counts from when the
/// first was made.
class Watch {
 public:
  explicit Watch(const Launch& launch);

  /// Whether it is time to call `check`, once this thread's warps have executed that many instructions.
  [[nodiscard]] bool is_due(uint64_t instructions) const { return instructions > due_; }
  /// Why the launch must end, if it must. Blocks are numbered along x first.
  std::optional<std::string> check(uint64_t instructions, uint64_t block);

 private:
  uint64_t due_ = 0;
  const Launch* launch_;
  double start_;
};

}  // namespace heddle::execute

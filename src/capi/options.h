// The options as the caller gave them, and what they mean.
#pragma once

#include <heddle/heddle.h>

#include "driver/flags.h"

struct heddle_options {
  std::string target;
  std::vector<std::string> words;
  std::vector<heddle::OpenclHeader> headers;
};

namespace heddle::capi {

struct Settings : FlagValues {
  const Chip* chip = nullptr;
  bool sanitizes = false;
};

/// Throws `UsageError`.
Settings read_options(const heddle_options& options);

}  // namespace heddle::capi

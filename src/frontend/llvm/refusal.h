#pragma once

#include <stdexcept>
#include <string>

namespace heddle::importer {

/// Why the input is refused. Whoever knows the position catches this, and throws an `InputError` in its place.
class Refusal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

[[noreturn]] inline void unsupported(const std::string& construct) { throw Refusal(construct + " is not supported"); }

}  // namespace heddle::importer

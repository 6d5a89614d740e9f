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

/// LLVM's verifier would add a third to the time that bitcode takes to read. The importer checks instead what it relies
/// on and LLVM's reader has not checked.
inline void require_valid(bool condition, const char* problem) {
  if (!condition) throw Refusal(std::string("invalid IR: ") + problem);
}

}  // namespace heddle::importer

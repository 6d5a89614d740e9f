// The three kinds of failure. Each has its own exit status on the command line.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace heddle {

/// The input is at fault: it does not compile, or the kernel faulted. `what()` is the whole diagnostic.
class InputError : public std::runtime_error {
 public:
  /// From diagnostics that already have their final form.
  explicit InputError(const std::string& diagnostics) : runtime_error(diagnostics) {}
  /// Gives `position: error: message`.
  InputError(std::string_view position, std::string_view message);
};

/// The request is wrong, or a tool that it needs is missing.
class UsageError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// A bug in Heddle.
class InternalError : public std::logic_error {
 public:
  using logic_error::logic_error;
};

/// `file:line:column`, less the parts that are 0.
std::string format_position(std::string_view file, uint32_t line, uint32_t column);

}  // namespace heddle

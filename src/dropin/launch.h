#pragma once

#include <span>
#include <string>

namespace heddle::dropin {

/// `heddle launch`: runs the command, whose first word is nvcc, so that it assembles with `heddle-ptxas`. Any other
/// compiler is run as it is, with a warning. Gives its exit status. Throws `UsageError` if it cannot be started.
int launch(std::span<const std::string> command);

}  // namespace heddle::dropin

// LLVM's readers trust their input further than they should: some damaged files make them crash or abort.
#pragma once

#include <functional>

namespace heddle {

/// Runs `work`, and passes on what it throws. False if it crashed instead, in which case its memory is never freed.
///
/// The process may be somebody else's, with a use of its own for SIGSEGV. So the handlers are only set while some
/// thread is in here, and pass the signals of other threads on to those that were set before.
bool survives(const std::function<void()>& work);

/// From now on, LLVM's fatal errors and its lack of memory throw. They would print and end the process.
void make_fatal_errors_throw();

}  // namespace heddle

// Takes legal IR straight to the back end, so that no pass changes what a test means to lower.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/harness.h"

namespace heddle::test {

/// Text IR, less its first line.
Module module_of(std::string_view text);

std::string lower(const Module& module, std::string_view chip = "sm_90");
std::string lower(std::string_view text, std::string_view chip = "sm_90");

/// The diagnostic with which the back end refuses text IR; empty if it does not.
std::string refusal(std::string_view text, std::string_view chip = "sm_90");

/// Reads PTX back, and runs its kernel `k` in one block.
Outcome run_ptx(const std::string& ptx, uint32_t threads, const std::vector<Argument>& arguments);

/// Succeeds if ptxas accepts the PTX, and its kernel `k` leaves the buffers as expected.
testing::AssertionResult computes(const std::string& ptx, uint32_t threads, const std::vector<Argument>& arguments);

}  // namespace heddle::test

// What the stand-ins learn from their surroundings, and the log in which they say what they did.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::dropin {

/// Names the real ptxas.
inline constexpr const char* ptxas_variable = "HEDDLE_PTXAS";
/// Set by `heddle launch` to the folder of nvcc's temporary files. Only PTX in that folder is ever rewritten.
inline constexpr const char* rewritable_variable = "HEDDLE_LAUNCH_FOLDER";

/// Empty if the variable is not set.
std::string environment(const char* name);

/// The path of a program that lies beside the running one.
std::string sibling_program(std::string_view name);

/// Adds a line for each outcome to the file that `HEDDLE_LOG` names, or for `1` to standard error.
void log_outcomes(std::string_view tool, std::string_view input, std::span<const std::string> outcomes);

/// The same outcome for each kernel of the PTX. If it has none, for the module as a whole.
std::vector<std::string> outcome_for_all(std::string_view ptx, const std::string& outcome);

/// By a quick look at the text, which never fails.
std::vector<std::string> kernels_in(std::string_view ptx);

}  // namespace heddle::dropin

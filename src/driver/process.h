// Runs other programs, with no shell in between.
#pragma once

#include <string>
#include <vector>

#include "driver/temporary.h"

namespace heddle {

/// A new folder that is removed, with its contents, along with this object.
class TemporaryFolder {
 public:
  TemporaryFolder();

  /// The path of a file in the folder.
  [[nodiscard]] std::string operator/(const std::string& name) const { return folder_.path() + '/' + name; }

 private:
  Temporary folder_;
};

struct ProcessResult {
  int status = 0;  ///< As a shell gives it: 128 and the number of a fatal signal.
  std::string output;
  std::string errors;
};

/// Runs `command`, whose first word is a path, and waits for it. Throws `UsageError` if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command, const std::string& input_path = "/dev/null");

/// The path of a program on `PATH`, or nothing.
std::string find_on_path(const std::string& name);

bool is_program(const std::string& path);

}  // namespace heddle

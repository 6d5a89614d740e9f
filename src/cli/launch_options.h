#pragma once

#include "cli/command.h"
#include "report/report.h"

namespace heddle {

/// `--block` and `--dynamic-shared`, for the commands that measure kernels.
class LaunchOptions {
 public:
  /// The command's own options, and then these.
  std::vector<Option> after(std::vector<Option> options) {
    options.push_back({"--block", &block_, "X[,Y[,Z]]", "The block for which to judge the launch and its occupancy"});
    options.push_back({"--dynamic-shared", &dynamic_shared_, "BYTES", "The shared memory that the launch adds"});
    return options;
  }

  /// Nothing if neither was given.
  [[nodiscard]] std::optional<LaunchQuestion> question() const {
    if (block_.empty() && dynamic_shared_.empty()) return {};
    LaunchQuestion launch;
    if (!block_.empty()) launch.block = parse_extents("--block", block_);
    if (!dynamic_shared_.empty()) launch.dynamic_shared_bytes = parse_number("--dynamic-shared", dynamic_shared_);
    return launch;
  }

 private:
  std::string block_;
  std::string dynamic_shared_;
};

}  // namespace heddle

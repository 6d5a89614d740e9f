// The files that `-MD` writes, in the syntax that make and Ninja read.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace heddle {

struct DependencyOptions {
  bool is_wanted = false;            ///< `-MD` or `-MMD`.
  bool lists_system_files = false;   ///< `-MD`.
  bool has_phony_rules = false;      ///< `-MP`: lets make go on when a header has been deleted.
  std::string path;                  ///< `-MF`.
  std::vector<std::string> targets;  ///< `-MT`, as they are to be written.
};

/// The rule that `output`, unless the options name other targets, is made from `input` and `headers`.
std::string dependency_rule(const DependencyOptions& options, const std::string& output, const std::string& input,
                            std::span<const std::string> headers);

}  // namespace heddle

// A line on the terminal that says what a long command is doing.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace heddle {

/// Shows nothing for the first second, and nothing at all unless standard error is a terminal. It makes way for what is
/// printed through `stdout` and `stderr`, but must have ended before `write_file` is called. Any thread may update it.
class Progress {
 public:
  /// It stays hidden if one of the command's inputs is being typed.
  Progress(std::string activity, std::span<const std::string> inputs);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void begin(std::string activity);
  /// How much of the activity is done.
  void reach(uint64_t done, uint64_t total);
  void end();

 private:
  class Line;
  std::unique_ptr<Line> line_;  ///< Null if there is no terminal.
};

}  // namespace heddle

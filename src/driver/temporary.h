// Files and folders that outlive neither their owner nor an interrupted program.
#pragma once

#include <csignal>
#include <functional>
#include <string>

namespace heddle {

/// Holds back Ctrl-C and its kin from this thread, for a few steps that belong together.
class InterruptsHeld {
 public:
  InterruptsHeld();
  InterruptsHeld(const InterruptsHeld&) = delete;
  InterruptsHeld& operator=(const InterruptsHeld&) = delete;
  ~InterruptsHeld();

 private:
  sigset_t before_ = {};
};

/// Removes what is at its path, if anything still is, when it ends.
class Temporary {
 public:
  /// `create` makes the file or folder and gives its path, or throws.
  explicit Temporary(const std::function<std::string()>& create);
  Temporary(const Temporary&) = delete;
  Temporary& operator=(const Temporary&) = delete;
  ~Temporary();

  [[nodiscard]] const std::string& path() const { return path_; }

  /// For a program's `main`, as it takes over signals: they then remove every temporary before they end the program.
  static void remove_all_on_interrupt();

 private:
  static void on_interrupt(int number);

  std::string path_;
  Temporary* older_ = nullptr;  ///< The next in the list of all.
};

}  // namespace heddle

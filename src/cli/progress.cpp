#include "cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace heddle {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::string_view erase_line = "\r\x1b[K";

bool has_terminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

/// A job that the shell has put in the background should not draw over its prompt.
bool is_in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

/// A line that wrapped could not be erased, and a file's name must not command the terminal.
std::string fitted(std::string text) {
  constexpr size_t usual_width = 80;
  winsize size = {};
  const size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : usual_width;
  text.resize(std::min(text.size(), width - 1));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

}  // namespace

class Progress::Line {
 public:
  Line() {
    streams_.emplace_back(*this, stderr);
    if (isatty(STDOUT_FILENO) != 0) streams_.emplace_back(*this, stdout);
    painter_ = std::jthread([this](const std::stop_token& stop) { paint_until(stop); });
  }

  std::mutex mutex;
  std::string activity;
  std::string share;

 private:
  /// Takes the place of a standard stream, and erases the line before anything is written to it.
  class Stream {
   public:
    Stream(Line& line, FILE*& standard) : line_(line), standard_(standard), original_(standard) {
      FILE* const own = fopencookie(this, "w", {.write = pass_on});
      if (own == nullptr) return;
      std::setvbuf(own, nullptr, _IONBF, 0);
      standard_ = own;
    }
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream() {
      if (standard_ != original_) std::fclose(std::exchange(standard_, original_));
    }

   private:
    static ssize_t pass_on(void* cookie, const char* bytes, size_t size) {
      const auto& stream = *static_cast<Stream*>(cookie);
      const std::scoped_lock lock(stream.line_.mutex);
      stream.line_.show("");
      if (size != 0) stream.line_.is_after_text_ = bytes[size - 1] != '\n';
      const size_t written = std::fwrite(bytes, 1, size, stream.original_);
      std::fflush(stream.original_);
      return static_cast<ssize_t>(written);
    }

    Line& line_;
    FILE*& standard_;
    FILE* original_;
  };

  void paint_until(const std::stop_token& stop) {
    const Clock::time_point start = Clock::now();
    std::condition_variable_any timer;
    std::unique_lock lock(mutex);
    for (auto delay = 1000ms; !timer.wait_for(lock, stop, delay, [&] { return stop.stop_requested(); });
         delay = 250ms) {
      if (is_after_text_ || is_in_background()) continue;
      show(fitted(fmt::format("[{} s{}] {}", (Clock::now() - start) / 1s, share, activity)));
    }
    show("");
  }

  void show(const std::string& text) {
    if (!std::exchange(is_shown_, !text.empty()) && text.empty()) return;
    const std::string bytes = std::string(erase_line) + text;
    std::ignore = write(STDERR_FILENO, bytes.data(), bytes.size());
  }

  bool is_shown_ = false;
  bool is_after_text_ = false;  ///< A line of output has been begun, and drawing would erase it.
  std::deque<Stream> streams_;
  std::jthread painter_;
};

Progress::Progress(std::string activity, std::span<const std::string> inputs) {
  const bool is_typed = std::ranges::count(inputs, "-") != 0 && isatty(STDIN_FILENO) != 0;
  if (has_terminal() && !is_typed) line_ = std::make_unique<Line>();
  begin(std::move(activity));
}

Progress::~Progress() = default;

void Progress::end() { line_.reset(); }

void Progress::begin(std::string activity) {
  if (!line_) return;
  const std::scoped_lock lock(line_->mutex);
  line_->activity = std::move(activity);
  line_->share.clear();
}

void Progress::reach(uint64_t done, uint64_t total) {
  if (!line_ || total < 2) return;
  const std::scoped_lock lock(line_->mutex);
  line_->share = fmt::format(", {} of {}", done, total);
}

}  // namespace heddle

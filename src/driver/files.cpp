#include "driver/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <deque>
#include <filesystem>

#include "driver/temporary.h"
#include "support/error.h"
#include "support/limits.h"

namespace heddle {
namespace {

/// Closes a file that it opened. Standard streams stay open.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ > STDERR_FILENO) close(number_);
  }
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

[[noreturn]] void fail(std::string_view action, const std::string& path, int error = errno) {
  throw UsageError("cannot " + std::string(action) + " '" + path + "': " + std::strerror(error));
}

bool write_all(int descriptor, std::string_view contents) {
  while (!contents.empty()) {
    const ssize_t count = write(descriptor, contents.data(), contents.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) contents.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

/// Where a chain of symbolic links ends, whether or not there is a file there.
std::filesystem::path link_target(const std::string& path) {
  constexpr int most_links = 40;
  std::filesystem::path target = path;
  for (int followed = 0; followed < most_links; ++followed) {
    std::error_code error;
    const std::filesystem::path next = std::filesystem::read_symlink(target, error);
    if (error) return target;
    target = target.parent_path() / next;
  }
  fail("write", path, ELOOP);
}

/// Makes a file beside `target`, with the permissions of any new file, and gives its path.
std::string create_beside(const std::string& path, const std::filesystem::path& target, int& descriptor) {
  static std::atomic<unsigned> count = 0;
  while (true) {
    std::string name = target.parent_path() / (".heddle-" + std::to_string(getpid()) + "-" + std::to_string(count++));
    descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) return name;
    if (errno != EEXIST) fail("write", path);
  }
}

/// A file's new contents, written in full beside it.
class Replacement {
 public:
  Replacement(const std::string& path, std::string_view contents, std::optional<mode_t> mode)
      : path_(path), target_(link_target(path)), draft_([&] { return create_beside(path, target_, descriptor_); }) {
    const bool is_written = (!mode || fchmod(descriptor_, *mode) == 0) && write_all(descriptor_, contents);
    const int error = errno;
    // A network's file system may say only now that it is full.
    if (close(descriptor_) != 0 || !is_written) fail("write", path, is_written ? errno : error);
  }

  void take_place() const {
    if (rename(draft_.path().c_str(), target_.c_str()) != 0) fail("write", path_);
  }

 private:
  std::string path_;
  std::filesystem::path target_;
  int descriptor_ = -1;
  Temporary draft_;
};

void put_in_place(const std::deque<Replacement>& replacements) {
  const InterruptsHeld together;
  for (const Replacement& replacement : replacements) replacement.take_place();
}

/// Whether the file is the one that standard output goes to, as `/dev/stdout` is.
bool is_standard_output(const struct stat& file) {
  struct stat output = {};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev && output.st_ino == file.st_ino;
}

using Outputs = std::vector<std::pair<std::string, std::string_view>>;

/// Standard output is `-`.
void write_in_place(const std::string& path, std::string_view contents) {
  const Descriptor file(path == "-" ? STDOUT_FILENO : open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.number() < 0 || !write_all(file.number(), contents)) fail("write", path == "-" ? "standard output" : path);
}

bool is_standard_output_a_pipe() {
  struct stat output = {};
  return fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);
}

/// What cannot be taken back comes last. Last of all is a pipe to another command, as `head` should not cost the files.
void write_outputs(const Outputs& outputs) {
  std::deque<Replacement> replacements;
  Outputs in_place;
  Outputs piped;
  for (const auto& [path, contents] : outputs) {
    struct stat status = {};
    const bool exists = path != "-" && stat(path.c_str(), &status) == 0;
    if (path == "-" || (exists && is_standard_output(status))) {
      (is_standard_output_a_pipe() ? piped : in_place).emplace_back("-", contents);
    } else if (exists && !S_ISREG(status.st_mode)) {
      in_place.emplace_back(path, contents);
    } else {
      if (exists && access(path.c_str(), W_OK) != 0) fail("write", path);
      replacements.emplace_back(path, contents, exists ? std::optional(status.st_mode & 0777) : std::nullopt);
    }
  }
  for (const auto& [path, contents] : in_place) write_in_place(path, contents);
  put_in_place(replacements);
  for (const auto& [path, contents] : piped) write_in_place(path, contents);
}

}  // namespace

void refuse_size(const std::string& path, uint64_t limit) {
  throw InputError(path == "-" ? "<stdin>" : path,
                   "the input is too large: the limit is " + std::to_string(limit >> 20) + " MiB");
}

std::string read_file(const std::string& path, uint64_t limit) {
  constexpr size_t spare = 4096;
  const Descriptor file(path == "-" ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail("read", path);
  if (!S_ISREG(status.st_mode)) limit = std::min(limit, limits::source_bytes);
  if (static_cast<uint64_t>(status.st_size) > limit) refuse_size(path, limit);

  std::string contents(static_cast<size_t>(status.st_size) + spare, '\0');
  size_t size = 0;
  while (true) {
    if (size > limit) refuse_size(path, limit);
    if (size == contents.size()) contents.resize(size + std::min(size - 1, limit - size) + 1);
    const ssize_t count = read(file.number(), contents.data() + size, contents.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("read", path);
    if (count > 0) size += static_cast<size_t>(count);
  }
  contents.resize(size);
  return contents;
}

void write_file(const std::string& path, std::string_view contents) { write_outputs({{path, contents}}); }

void write_files(std::span<const OutputFile> files) {
  Outputs outputs;
  for (const OutputFile& file : files) outputs.emplace_back(file.path, file.contents);
  write_outputs(outputs);
}

}  // namespace heddle

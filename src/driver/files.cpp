#include "driver/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "support/error.h"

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

mode_t new_file_mode() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

void replace_file(const std::string& path, std::string_view contents, mode_t mode) {
  const std::filesystem::path target = link_target(path);
  std::string temporary = target.parent_path() / ".heddle-XXXXXX";
  const Descriptor file(mkstemp(temporary.data()));
  if (file.number() < 0) fail("write", path);
  if (fchmod(file.number(), mode) != 0 || !write_all(file.number(), contents) ||
      rename(temporary.c_str(), target.c_str()) != 0) {
    const int error = errno;
    unlink(temporary.c_str());
    fail("write", path, error);
  }
}

/// Whether the file is the one that standard output goes to, as `/dev/stdout` is.
bool is_standard_output(const struct stat& file) {
  struct stat output = {};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev && output.st_ino == file.st_ino;
}

}  // namespace

std::string read_file(const std::string& path) {
  constexpr size_t spare = 4096;
  const Descriptor file(path == "-" ? STDIN_FILENO : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (file.number() < 0 || fstat(file.number(), &status) != 0) fail("read", path);

  std::string contents(static_cast<size_t>(status.st_size) + spare, '\0');
  size_t size = 0;
  while (true) {
    if (size == contents.size()) contents.resize(2 * size);
    const ssize_t count = read(file.number(), contents.data() + size, contents.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail("read", path);
    if (count > 0) size += static_cast<size_t>(count);
  }
  contents.resize(size);
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  struct stat status = {};
  const bool exists = path != "-" && stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && is_standard_output(status))) {
    if (!write_all(STDOUT_FILENO, contents)) fail("write", "standard output");
  } else if (exists && !S_ISREG(status.st_mode)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.number() < 0 || !write_all(file.number(), contents)) fail("write", path);
  } else {
    if (exists && access(path.c_str(), W_OK) != 0) fail("write", path);
    replace_file(path, contents, exists ? status.st_mode & 0777 : new_file_mode());
  }
}

}  // namespace heddle

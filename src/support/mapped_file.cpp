#include "support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace heddle {
namespace {

std::shared_ptr<const char> map(int descriptor, size_t size) {
  if (size == 0) return std::make_shared<const char>();
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<const char*>(start), [start, size](const char* /*bytes*/) { munmap(start, size); }};
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Opening a pipe would otherwise wait for its writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return;
  struct stat status = {};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) start_ = map(descriptor, status.st_size);
  if (start_) size_ = status.st_size;
  close(descriptor);
}

}  // namespace heddle

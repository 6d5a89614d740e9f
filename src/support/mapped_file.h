#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace heddle {

/// The bytes of a regular file, for as long as any copy of this lives. It is false if there is no such file to read.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);

  explicit operator bool() const { return start_ != nullptr; }
  [[nodiscard]] std::string_view bytes() const { return {start_.get(), size_}; }

 private:
  std::shared_ptr<const char> start_;
  size_t size_ = 0;
};

}  // namespace heddle

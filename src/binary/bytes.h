// Reads records out of bytes that may be damaged. `what` names the record in the error.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace heddle::binary {

/// Why bytes cannot be read. Whoever knows the file's name makes an `InputError` of it.
class Unreadable : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

[[noreturn]] inline void fail_as_damaged(std::string_view what, std::string_view problem) {
  throw Unreadable(std::string("the file is damaged: ").append(what).append(" ").append(problem));
}

inline std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size, std::string_view what) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail_as_damaged(what, "is cut short");
  return bytes.substr(offset, size);
}

template <typename Record>
Record record_at(std::string_view bytes, uint64_t offset, std::string_view what) {
  Record record = {};
  slice(bytes, offset, sizeof record, what).copy(reinterpret_cast<char*>(&record), sizeof record);
  return record;
}

/// The characters from `offset` to the next zero, or to the end.
inline std::string_view string_at(std::string_view bytes, uint64_t offset, std::string_view what) {
  if (offset > bytes.size()) fail_as_damaged(what, "is outside its table");
  return bytes.substr(offset, bytes.find('\0', offset) - offset);
}

}  // namespace heddle::binary

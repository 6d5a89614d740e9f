// All that a compilation learnt from the file system. While each answer is still the same, so is the result.
//
// The files that were looked for in vain count too: a new one of those would hide the header that was used.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/digest.h"

namespace heddle {

struct FileLog {
  enum class Answer : uint8_t { missing, folder, unread_file, read_file };

  struct Entry {
    std::string path;
    Answer answer = Answer::missing;
    bool is_system = false;  ///< Not the user's own, as `-MMD` means it.
    Digest contents;         ///< Of a file that was read.
  };

  std::vector<Entry> entries;
  bool reads_clock = false;  ///< Through `__TIME__` or its kin, so that the result cannot be used again.

  void add_contents(std::string path, std::string_view contents, bool is_system);
  void add(const FileLog& other);

  /// Asks the file system everything again.
  [[nodiscard]] bool still_holds() const;
  /// Each file that was read, once.
  [[nodiscard]] std::vector<std::string> files_read(bool with_system) const;

  [[nodiscard]] std::string encode() const;
  static FileLog decode(std::string_view bytes);
};

}  // namespace heddle

// A folder of results that are worth keeping from one run to the next.
//
// Any number of threads and processes may share it, and be killed at any moment. Nothing here fails: an entry that is
// damaged is absent, and one that cannot be written is dropped. Only the build of Heddle that wrote an entry finds it.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/digest.h"
#include "support/mapped_file.h"

namespace heddle {

class Store {
 public:
  struct Entry {
    MappedFile file;
    std::vector<std::string_view> parts;  ///< In `file`, each aligned to 8 bytes and followed by a zero.
  };

  /// One that keeps nothing.
  Store() = default;
  /// When the entries take more than `limit` bytes, those that were used least recently go.
  Store(std::string folder, uint64_t limit) : folder_(std::move(folder)), limit_(limit) {}
  /// `HEDDLE_CACHE_DIR`, or else `heddle` in the user's cache folder, with `HEDDLE_CACHE_SIZE` megabytes. Throws
  /// `UsageError` if that is not a number.
  static Store from_environment();

  /// Whether it is worth making an entry of about that size. Creates the folder.
  [[nodiscard]] bool accepts(uint64_t size) const;
  [[nodiscard]] std::optional<Entry> find(Digest key) const;
  void put(Digest key, std::initializer_list<std::string_view> parts) const;

 private:
  [[nodiscard]] std::string path_of(Digest key) const;
  [[nodiscard]] bool make_room(uint64_t size) const;

  std::string folder_;
  uint64_t limit_ = 0;
};

}  // namespace heddle

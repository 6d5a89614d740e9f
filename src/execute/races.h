// Finds data races: remembers recent accesses to each word of shared and global memory, and compares new ones to them.
#pragma once

#include <memory>

#include "execute/access.h"
#include "execute/thread_order.h"

namespace heddle::execute {

class RaceDetector {
 public:
  /// Checks and records one lane's access to an object, at `place` in the host's memory. Throws `InputError`.
  void access(const Step* step, const Warp& warp, unsigned lane, const Object& object, const uint8_t* place);

  ThreadOrder order;

 private:
  static constexpr uint64_t word_size = 4;
  static constexpr uint64_t page_words = 256;

  struct Record {
    uint32_t block = 0;
    uint32_t time = 0;
    uint32_t step = 0;
    uint16_t thread = 0;
    uint8_t bytes = 0;  ///< A bit for each byte of the word. None if the record is free.
    bool writes : 1 = false;
    bool is_atomic : 1 = false;

    [[nodiscard]] Moment moment() const { return {block, thread, time}; }
    [[nodiscard]] bool is_like(const Record& other) const {
      return writes == other.writes && is_atomic == other.is_atomic;
    }
    [[nodiscard]] bool conflicts_with(const Record& other) const {
      return (bytes & other.bytes) != 0 && (writes || other.writes) && !(is_atomic && other.is_atomic);
    }
  };

  using History = std::array<Record, 4>;
  using Page = std::array<History, page_words>;

  History& history_of(uint64_t word);
  void remember(History& history, const Record& record) const;
  [[noreturn]] static void report(const Warp& warp, const Record& record, const Record& earlier, const Object& object,
                                  uint64_t offset);

  absl::flat_hash_map<uint64_t, std::unique_ptr<Page>> pages_;  ///< By the host's address, as buffers may overlap.
};

}  // namespace heddle::execute

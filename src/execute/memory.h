// The device's global memory: buffers that outlive launches.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace heddle::execute {

/// Zeroed bytes that start on a cache line. Pages that are never touched cost nothing.
class Bytes {
 public:
  Bytes() = default;
  /// Throws `UsageError` when the host has not that much memory.
  explicit Bytes(uint64_t size);
  /// Stands for bytes that somebody else owns, whatever their values and alignment.
  explicit Bytes(std::span<uint8_t> borrowed) : bytes_(borrowed) {}

  [[nodiscard]] uint8_t* data() const { return bytes_.data(); }
  [[nodiscard]] std::span<uint8_t> span() const { return bytes_; }

 private:
  struct Free {
    void operator()(void* allocation) const { std::free(allocation); }
  };

  std::unique_ptr<void, Free> allocation_;
  std::span<uint8_t> bytes_;
};

/// A place in global memory, as a kernel sees it.
struct DeviceAddress {
  uint64_t bits = 0;
};

inline constexpr uint32_t buffer_alignment = 256;

struct BufferOptions {
  uint32_t alignment = buffer_alignment;
  bool is_read_only = false;  ///< For kernels; the host may always write.
  uint8_t* host = nullptr;    ///< If set, the buffer is these bytes, which must outlive it.
  /// Sanitized launches take it as uninitialised, but for what they write and what `mark_initialised` is told of.
  bool is_uninitialised = false;
};

class Memory {
 public:
  struct Buffer {
    std::string description;  ///< How a fault names it.
    Bytes bytes;
    bool is_read_only = false;
    Bytes initialised;  ///< Which bits have been given a value. Empty if all had one from the start.
  };

  /// A new zeroed buffer. An address is reused only after millions more, so an access to a released buffer faults.
  DeviceAddress allocate(uint64_t size, std::string description, const BufferOptions& options = {});
  void release(DeviceAddress buffer);
  /// Tells the sanitizer of bytes that the host or an unsanitized launch has written.
  void mark_initialised(DeviceAddress address, uint64_t size);

  /// The bytes from `address` to the end of its buffer. Throws `UsageError` if it is in none.
  [[nodiscard]] std::span<uint8_t> bytes(DeviceAddress address) const;
  /// By address.
  [[nodiscard]] const std::map<uint64_t, Buffer>& buffers() const { return buffers_; }

 private:
  std::map<uint64_t, Buffer> buffers_;
  uint64_t allocations_ = 0;
};

}  // namespace heddle::execute

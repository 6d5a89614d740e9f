// Where every object of a launch lies.
//
// Shared, constant, local and parameter addresses fit in 32 bits, and each of those spaces has a window in the generic
// one. A global address is its own generic form. As on a GPU, all threads see their own local memory at the same
// addresses, and all blocks their own shared memory.
#pragma once

#include <string>
#include <vector>

#include "execute/memory.h"
#include "ir/type.h"

namespace heddle::execute {

constexpr bool has_short_addresses(Space space) { return space != Space::generic && space != Space::global; }

/// What is added to an address to make it generic.
constexpr uint64_t window_of(Space space) {
  return has_short_addresses(space) ? static_cast<uint64_t>(space) << 40 : 0;
}

/// The bits of an address that an access looks at.
constexpr uint64_t address_mask(Space space) { return has_short_addresses(space) ? UINT32_MAX : UINT64_MAX; }

inline constexpr uint64_t first_global_address = uint64_t{1} << 44;

/// A buffer, variable, slot or argument. An access must lie within one.
struct Object {
  std::string description;
  Space space = Space::global;
  uint64_t address = 0;  ///< Generic.
  uint64_t size = 0;
  bool is_read_only = false;
  uint8_t* host = nullptr;    ///< Unless it is local.
  uint64_t frame_offset = 0;  ///< If it is local: its place in each thread's frame.
  /// For the sanitizer: which bits have been given a value. Null if all have, or if it is local.
  uint8_t* initialised = nullptr;

  // One bit a byte, kept for global objects by launches that have invariant loads. Empty until the first is set.
  Bytes written;
  Bytes read_as_invariant;
};

/// Hands out 32-bit addresses, with gaps between the objects. No two spaces share one, so a mix-up faults.
class ShortAddresses {
 public:
  /// The result has the alignment asked for and no more. Throws `UsageError` when the addresses run out.
  uint32_t reserve(uint64_t size, uint32_t alignment);

 private:
  uint64_t end_ = 0;
};

class AddressMap {
 public:
  AddressMap() = default;
  explicit AddressMap(std::vector<Object> objects);

  /// The object that holds a generic address, or else the closest one in its space, if any is close.
  Object* nearest(uint64_t address);
  std::span<Object> all() { return objects_; }

 private:
  std::vector<Object> objects_;  ///< By address.
};

}  // namespace heddle::execute

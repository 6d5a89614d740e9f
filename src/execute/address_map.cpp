#include "execute/address_map.h"

#include <algorithm>

#include "support/bits.h"
#include "support/error.h"

namespace heddle::execute {

uint32_t ShortAddresses::reserve(uint64_t size, uint32_t alignment) {
  // Wide gaps catch wilder indices, but a module with thousands of objects cannot afford them.
  const uint64_t gap = end_ < (uint64_t{1} << 30) ? 1 << 20 : 1 << 10;
  const uint64_t address = align_up(end_ + gap, 2 * uint64_t{alignment}) + alignment;
  if (size > INT32_MAX || address + size > INT32_MAX) {
    throw UsageError("the shared, constant and local objects do not fit in 32-bit addresses");
  }
  end_ = address + size;
  return static_cast<uint32_t>(address);
}

AddressMap::AddressMap(std::vector<Object> objects) : objects_(std::move(objects)) {
  std::ranges::sort(objects_, {}, &Object::address);
}

Object* AddressMap::nearest(uint64_t address) {
  const auto after = std::ranges::upper_bound(objects_, address, {}, &Object::address);
  Object* found = nullptr;
  uint64_t distance = uint64_t{1} << 38;
  if (after != objects_.end() && after->address - address < distance) {
    found = &*after;
    distance = after->address - address;
  }
  if (after == objects_.begin()) return found;
  Object& before = *std::prev(after);
  return address - before.address < before.size + distance ? &before : found;
}

}  // namespace heddle::execute

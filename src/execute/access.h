// Checks the accesses of a memory step and finds them in the host's memory.
//
// Each site remembers the object that it accessed last. While all the active lanes stay within it, the check is a few
// vector operations; otherwise each lane is looked up by itself, and a bad one faults.
#pragma once

#include "execute/grid.h"

namespace heddle::execute {

using HostAddresses = Lanes<uint8_t*>;

/// Looks up each active lane's access, or faults.
void locate_each(const Step* step, Warp& warp, HostAddresses& places);

/// Records that the lanes from `lane` on wrote a run of an object's bytes, or loaded it as invariant. Faults if any
/// byte has now had both done, unless blocks are running in parallel: which access came second would then be chance.
void track(const Step* step, const Warp& warp, unsigned lane, Object& object, uint64_t offset, uint64_t size);
/// The same for each active lane's access.
void track_lanes(const Step* step, const Warp& warp, Object& object, const Lanes<uint64_t>& offsets);

/// After blocks have run in parallel, faults for the first byte that has had both done.
void check_tracked_bytes(std::span<Grid* const> grids, FunctionId kernel);

[[gnu::always_inline]] inline bool is_tracked(const Warp& warp, const Site& site, const Object& object) {
  return warp.code.has_invariant_loads && (site.writes || site.access.is_invariant) && object.space == Space::global &&
         !object.is_read_only;
}

/// Whether each lane's address is `stride` bytes after the one before.
[[gnu::always_inline]] inline bool is_strided(const Lanes<uint64_t>& addresses, uint64_t stride) {
  if (addresses.back() - addresses.front() != (warp_size - 1) * stride) return false;
  uint64_t differences = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) differences |= (addresses[lane] - lane * stride) ^ addresses[0];
  return differences == 0;
}

/// For a whole warp that accesses `size` bytes from its first lane's address: where they are, or null if that is not
/// quick to tell.
[[gnu::always_inline]] inline uint8_t* locate_run(const Step* step, const Warp& warp, uint64_t size) {
  const Site& site = warp.code.sites[step->extra];
  Object* object = warp.grid.recent_objects[step->extra];
  if (object == nullptr || object->space == Space::local || site.access.alignment > site.size) return nullptr;
  const uint64_t address = warp.lanes<uint64_t>(step->operands[0])[0];
  const uint64_t offset = address + window_of(site.space) - object->address;
  if (offset > object->size || size > object->size - offset || (address & (site.access.alignment - 1)) != 0)
    return nullptr;
  if (is_tracked(warp, site, *object)) track(step, warp, 0, *object, offset, size);
  return object->host + offset;
}

/// Fills `places` for every lane: an inactive one gets some place that can be read.
[[gnu::always_inline]] inline void locate(const Step* step, Warp& warp, HostAddresses& places) {
  const Site& site = warp.code.sites[step->extra];
  Object* object = warp.grid.recent_objects[step->extra];
  if (object == nullptr) {
    locate_each(step, warp, places);
    return;
  }
  const Lanes<uint64_t>& addresses = warp.lanes<uint64_t>(step->operands[0]);
  const bool is_local = object->space == Space::local;
  uint8_t* const host = is_local ? warp.storage.frames.data() + object->frame_offset : object->host;
  const uint64_t lane_stride = is_local ? warp.code.frame_size : 0;
  const uint64_t mask = address_mask(site.space);
  const uint64_t start = object->address - window_of(site.space);
  const uint64_t last_offset = object->size - site.size;
  const LaneMask active = warp.active;

  Lanes<uint64_t> offsets;
  uint64_t signs = 0;  // Negative if any offset is below 0 or above the last.
  uint64_t low_bits = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const auto chosen = ones_if_in<uint64_t>(active, lane);
    offsets[lane] = ((addresses[lane] & mask) - start) & chosen;
    signs |= offsets[lane] | (last_offset - offsets[lane]);
    low_bits |= addresses[lane] & chosen;
  }
  if (signs >> 63 != 0 || (low_bits & (site.access.alignment - 1)) != 0) [[unlikely]] {
    locate_each(step, warp, places);
    return;
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) places[lane] = host + offsets[lane] + lane * lane_stride;
  if (is_tracked(warp, site, *object)) track_lanes(step, warp, *object, offsets);
}

}  // namespace heddle::execute

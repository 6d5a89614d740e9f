#include "execute/access.h"

#include <fmt/format.h>

#include <algorithm>

#include "execute/schedule.h"

namespace heddle::execute {
namespace {

[[noreturn]] void fault(const Step* step, const Warp& warp, unsigned lane, std::string_view adjective,
                        std::string_view detail) {
  const Op op = step->form.op;
  const uint32_t size = warp.code.sites[step->extra].size;
  warp.grid.fault(
      warp, step, lane,
      fmt::format("{} {} of {} byte{} {}", adjective, op == Op::load || op == Op::store ? name_of(op) : "atomic access",
                  size, size == 1 ? "" : "s", detail));
}

std::string describe_place(const Object& object, uint64_t offset) {
  return fmt::format("at offset {} of {}", static_cast<int64_t>(offset), object.description);
}

/// The object that a lane's access is within, if it is allowed.
Object& checked_object(const Step* step, const Warp& warp, unsigned lane, uint64_t address) {
  const Site& site = warp.code.sites[step->extra];
  Object* object = warp.grid.objects.nearest(address);
  if (object == nullptr || (site.space != Space::generic && site.space != object->space)) {
    const uint64_t shown = address - window_of(site.space);
    fault(step, warp, lane, "out-of-bounds",
          fmt::format("at {} address {:#x}{}", name_of(address_type(site.space)), shown,
                      shown == 0 ? ", a null pointer" : ", where there is no object"));
  }
  const uint64_t offset = address - object->address;
  if (offset > object->size || site.size > object->size - offset) {
    fault(step, warp, lane, "out-of-bounds",
          fmt::format("{}, which has {} bytes", describe_place(*object, offset), object->size));
  }
  if ((address & (site.access.alignment - 1)) != 0) {
    fault(step, warp, lane, "misaligned",
          fmt::format("{}: its address must be a multiple of {}", describe_place(*object, offset),
                      site.access.alignment));
  }
  if (site.writes && object->is_read_only) {
    fault(step, warp, lane, "forbidden", describe_place(*object, offset) + ", which is read-only");
  }
  return *object;
}

uint64_t* marks_in(const Bytes& bytes) { return reinterpret_cast<uint64_t*>(bytes.data()); }

/// One kind of marks of an object, from each grid that has any.
std::vector<const uint64_t*> all_marks(std::span<Grid* const> grids, size_t object, Bytes Object::* kind) {
  std::vector<const uint64_t*> found;
  for (Grid* grid : grids) {
    if (const uint64_t* marks = marks_in(grid->objects.all()[object].*kind)) found.push_back(marks);
  }
  return found;
}

uint64_t merged(std::span<const uint64_t* const> marks, uint64_t word) {
  uint64_t bits = 0;
  for (const uint64_t* each : marks) bits |= each[word];
  return bits;
}

}  // namespace

void locate_each(const Step* step, Warp& warp, HostAddresses& places) {
  const Site& site = warp.code.sites[step->extra];
  const Lanes<uint64_t>& addresses = warp.lanes<uint64_t>(step->operands[0]);
  for (const unsigned lane : EachLane{warp.active}) {
    const uint64_t address = (addresses[lane] & address_mask(site.space)) + window_of(site.space);
    Object& object = checked_object(step, warp, lane, address);
    const uint64_t offset = address - object.address;
    if (is_tracked(warp, site, object)) track(step, warp, lane, object, offset, site.size);
    places[lane] = object.space == Space::local
                       ? warp.storage.frames.data() + lane * warp.code.frame_size + object.frame_offset + offset
                       : object.host + offset;
    warp.grid.recent_objects[step->extra] = &object;
  }
  for (const unsigned lane : EachLane{~warp.active}) places[lane] = places[first_lane(warp.active)];
}

void track(const Step* step, const Warp& warp, unsigned lane, Object& object, uint64_t offset, uint64_t size) {
  const Site& site = warp.code.sites[step->extra];
  Bytes& own = site.writes ? object.written : object.read_as_invariant;
  if (own.data() == nullptr) own = Bytes(align_up(object.size, 64) / 8);
  uint64_t* const marks = marks_in(own);
  const uint64_t* const others =
      warp.grid.schedule.is_parallel() ? nullptr : marks_in(site.writes ? object.read_as_invariant : object.written);
  for (uint64_t byte = offset; byte < offset + size; byte = (byte | 63) + 1) {
    const uint64_t bits = low_mask(static_cast<unsigned>(offset + size - byte)) << byte % 64;
    marks[byte / 64] |= bits;
    if (others == nullptr || (others[byte / 64] & bits) == 0) continue;
    const uint64_t later_lanes = (byte / 64 * 64 + std::countr_zero(others[byte / 64] & bits) - offset) / site.size;
    fault(
        step, warp, lane + static_cast<unsigned>(later_lanes), site.writes ? "forbidden" : "invariant",
        describe_place(object, offset + later_lanes * site.size) +
            (site.writes ? ", which this launch has read with an invariant load" : ", which this launch has written"));
  }
}

void track_lanes(const Step* step, const Warp& warp, Object& object, const Lanes<uint64_t>& offsets) {
  const uint64_t size = warp.code.sites[step->extra].size;
  for (LaneMask rest = warp.active; rest != 0;) {
    const unsigned first = first_lane(rest);
    const unsigned limit = first + std::countr_one(rest >> first);
    unsigned end = first + 1;
    while (end < limit && offsets[end] == offsets[end - 1] + size) ++end;
    track(step, warp, first, object, offsets[first], (end - first) * size);
    rest &= ~static_cast<LaneMask>(low_mask(end));
  }
}

void check_tracked_bytes(std::span<Grid* const> grids, FunctionId kernel) {
  const std::span<const Object> objects = grids.front()->objects.all();
  for (size_t position = 0; position < objects.size(); ++position) {
    const std::vector written = all_marks(grids, position, &Object::written);
    const std::vector read = all_marks(grids, position, &Object::read_as_invariant);
    for (uint64_t word = 0; !written.empty() && !read.empty() && 64 * word < objects[position].size; ++word) {
      const uint64_t both = merged(written, word) & merged(read, word);
      if (both == 0) continue;
      const Module& module = grids.front()->module;
      const Signature& signature = module.functions[kernel].signature;
      throw InputError(
          module.position(signature.location),
          fmt::format("invariant load {}, which this launch also writes, in kernel '{}'; run it on one "
                      "thread to find the access",
                      describe_place(objects[position], 64 * word + std::countr_zero(both)), signature.name));
    }
  }
}

}  // namespace heddle::execute

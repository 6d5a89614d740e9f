// Loads, stores and atomics. An access takes effect at once; the scoreboard then keeps code from relying on that.
//
// Every address is first made a flat one. The lanes are then served a region at a time, which is nearly always one.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "execute/amdgpu/dispatch.h"
#include "execute/amdgpu/steps.h"
#include "support/bits.h"

namespace heddle::emulator::steps {
namespace {

using execute::first_lane;
using execute::Object;
using Addresses = Lanes<uint64_t>;

/// The part of an access that is in one buffer, in LDS or in scratch memory.
struct Transfer {
  Object* object = nullptr;         ///< In global memory.
  OnChipMemory* on_chip = nullptr;  ///< Otherwise.
  uint8_t* memory = nullptr;
  unsigned size = 0;
  LaneMask lanes = 0;
  Addresses offsets;  ///< From `memory`.
};

constexpr bool is_in_aperture(uint64_t address, uint64_t aperture) { return address >> 32 == aperture >> 32; }

[[noreturn]] void fault(const Step& step, const Wave& wave, std::optional<unsigned> lane, std::string_view adjective,
                        std::string_view detail) {
  const OpcodeInfo& info = step.site->info();
  const std::string_view noun = info.access == MemoryAccess::load    ? "load"
                                : info.access == MemoryAccess::store ? "store"
                                                                     : "atomic access";
  wave.fault(step,
             fmt::format("{} {} of {} byte{} {}", adjective, noun, info.access_bytes, info.access_bytes == 1 ? "" : "s",
                         detail),
             lane);
}

std::string describe_place(std::string_view region, uint64_t offset) {
  return fmt::format("at offset {} of {}", static_cast<int64_t>(offset), region);
}

[[noreturn]] void refuse_bounds(const Step& step, const Wave& wave, std::optional<unsigned> lane,
                                std::string_view region, uint64_t offset, uint64_t size) {
  fault(step, wave, lane, "out-of-bounds", fmt::format("{}, which has {} bytes", describe_place(region, offset), size));
}

void require_alignment(const Step& step, const Wave& wave, std::optional<unsigned> lane, uint64_t address,
                       unsigned alignment) {
  if (address % alignment == 0) return;
  fault(step, wave, lane, "misaligned",
        fmt::format("at {:#x}: its address must be a multiple of {}", address, alignment));
}

Object& object_near(const Step& step, const Wave& wave, std::optional<unsigned> lane, uint64_t address) {
  Object* object = wave.dispatch->object_near(address);
  if (object != nullptr) return *object;
  fault(step, wave, lane, "out-of-bounds",
        fmt::format("at address {:#x}{}", address, address == 0 ? ", a null pointer" : ", where there is no object"));
}

/// gfx11 chooses a flat access's aperture before it adds the offset, and loses a carry out of the low two bits of a
/// scratch access that has both a vector and a scalar address.
void check_quirks(const Step& step, const Wave& wave, const Addresses& addresses, uint64_t added) {
  const Format format = step.site->info().format;
  const bool may_change_aperture = format == Format::flat && added != 0;
  const bool may_carry = format == Format::scratch && wave.dispatch->generation() == Generation::gfx11 &&
                         step.sources[1].low != source::zero && added % 4 != 0;
  for (const unsigned lane : EachLane{may_change_aperture || may_carry ? wave.active(step) : 0}) {
    const uint64_t base = addresses[lane] - added;
    if (may_carry && base % 4 + added % 4 >= 4)
      wave.fault(step, "the scratch address carries out of its low two bits", lane);
    for (const uint64_t aperture : {shared_aperture, private_aperture}) {
      if (!may_change_aperture || is_in_aperture(base, aperture) == is_in_aperture(addresses[lane], aperture)) continue;
      wave.fault(step, "the offset takes the flat address into or out of an aperture", lane);
    }
  }
}

Addresses flat_addresses(const Step& step, const Wave& wave) {
  wave.require_defined(step, step.sources[0], "an address");
  const Format format = step.site->info().format;
  const uint64_t added = wave.defined(step, step.sources[1], "an address") + sign_extend(step.immediate, 32) +
                         (format == Format::scratch ? private_aperture : 0);
  const Words& low = wave.vectors[step.sources[0].low];
  const Words& high = wave.vectors[step.sources[0].high];
  Addresses addresses;
  if (format == Format::ds) {
    for (unsigned lane = 0; lane < warp_size; ++lane) addresses[lane] = shared_aperture | (low[lane] + step.immediate);
  } else {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      addresses[lane] = (low[lane] | uint64_t{high[lane]} << 32) + added;
    check_quirks(step, wave, addresses, added);
  }
  return addresses;
}

/// Finds the region of the first of `lanes`, and all of them that are within it.
void locate(const Step& step, Wave& wave, const Addresses& addresses, LaneMask lanes, Transfer& transfer) {
  const OpcodeInfo& info = step.site->info();
  const unsigned first = first_lane(lanes);
  const auto is_in = [&](Format format, uint64_t aperture) {
    return info.format == format || (info.format == Format::flat && is_in_aperture(addresses[first], aperture));
  };
  const bool is_scratch = is_in(Format::scratch, private_aperture);
  const bool is_shared = is_in(Format::ds, shared_aperture);
  if (const Pair base = step.site->scratch_base;
      is_scratch && base.low != source::zero &&
      wave.defined(step, base, "where scratch memory is") != Dispatch::scratch_base(wave)) {
    wave.fault(step, "the base of scratch memory is not the wave's");
  }
  Object* object = is_scratch || is_shared ? nullptr : &object_near(step, wave, first, addresses[first]);
  transfer.object = object;
  transfer.on_chip = is_scratch ? &wave.scratch : is_shared ? &wave.dispatch->shared() : nullptr;
  transfer.memory = object != nullptr ? object->host : transfer.on_chip->bytes().data();
  transfer.size = info.access_bytes;
  const uint64_t start = object != nullptr ? object->address : is_scratch ? private_aperture : shared_aperture;
  const uint64_t size = object != nullptr ? object->size
                        : is_scratch      ? wave.dispatch->scratch_bytes()
                                          : transfer.on_chip->bytes().size();
  const uint64_t limit = size < transfer.size ? 0 : size - transfer.size + 1;
  LaneMask within = 0;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const uint64_t offset = addresses[lane] - start;
    within |= (offset < limit ? 1U : 0U) << lane;
    transfer.offsets[lane] = offset + (is_scratch ? (step.half * warp_size + lane) * size : 0);
  }
  transfer.lanes = within & lanes;
  if (!has_bit(within, first)) {
    const std::string_view region = object != nullptr ? std::string_view(object->description)
                                    : is_scratch      ? "scratch memory"
                                                      : "LDS";
    refuse_bounds(step, wave, first, region, addresses[first] - start, size);
  }
  if (object != nullptr && object->is_read_only && info.access != MemoryAccess::load) {
    fault(step, wave, first, "forbidden",
          describe_place(object->description, addresses[first] - start) + ", which is read-only");
  }
}

template <typename Serve>
void for_each_region(const Step& step, Wave& wave, const Serve& serve) {
  LaneMask rest = wave.active(step);
  if (rest == 0) return;
  const Addresses addresses = flat_addresses(step, wave);
  for (Transfer transfer; rest != 0; rest &= ~transfer.lanes) {
    locate(step, wave, addresses, rest, transfer);
    serve(transfer);
  }
}

/// The counter that tells when a store has finished.
unsigned store_counter(const Wave& wave, const Transfer& transfer) {
  if (transfer.object == nullptr) return counter::shared;
  return wave.dispatch->generation() == Generation::gfx9 ? counter::loads : counter::stores;
}

std::optional<unsigned> lane_that_reads(const Transfer& load, const PendingStore& store) {
  uint64_t lowest = UINT64_MAX;
  uint64_t highest = 0;
  for (const unsigned lane : EachLane{store.lanes}) {
    lowest = std::min(lowest, store.offsets[lane]);
    highest = std::max(highest, store.offsets[lane]);
  }
  const auto overlaps = [&](uint64_t offset, uint64_t first, uint64_t last) {
    return offset < last + store.site->info().access_bytes && first < offset + load.size;
  };
  for (const unsigned lane : EachLane{load.lanes}) {
    for (const unsigned writer : EachLane{overlaps(load.offsets[lane], lowest, highest) ? store.lanes : 0}) {
      if (overlaps(load.offsets[lane], store.offsets[writer], store.offsets[writer])) return lane;
    }
  }
  return std::nullopt;
}

/// A barrier may rightly be reached with stores outstanding, so the fault is to read what one of them writes.
void check_stores_before_barrier(const Step& step, const Wave& wave, const Transfer& load) {
  const unsigned counter = store_counter(wave, load);
  for (const Wave* other : wave.dispatch->waves_with_late_stores()) {
    if (other == &wave) continue;
    for (const PendingStore& store : other->scoreboard.stores(counter)) {
      if (!other->scoreboard.outlasts_barrier(counter, store.ticket)) break;
      const std::optional<unsigned> lane = store.memory == load.memory ? lane_that_reads(load, store) : std::nullopt;
      if (!lane) continue;
      wave.fault(step,
                 fmt::format("missing wait: wave {} passed a barrier while {} may still be storing what is read here",
                             other->index, describe(*store.site)),
                 lane);
    }
  }
}

uint32_t read_word(const uint8_t* place, unsigned size) {
  uint32_t word = 0;
  if (size >= 4) {
    std::memcpy(&word, place, 4);
  } else {
    word = place[0] | (size == 2 ? place[1] << 8 : 0);
  }
  return word;
}

void write_word(uint8_t* place, unsigned size, uint32_t word) {
  if (size >= 4) {
    std::memcpy(place, &word, 4);
  } else {
    place[0] = static_cast<uint8_t>(word);
    if (size == 2) place[1] = static_cast<uint8_t>(word >> 8);
  }
}

/// What a register holds after a load of less than a word. The same goes for its poison.
uint32_t place_part(const Step& step, unsigned size, uint32_t loaded, uint32_t old) {
  if (step.extends_sign) loaded = static_cast<uint32_t>(sign_extend(loaded, 8 * size));
  if (step.register_half == 0) return loaded;
  return step.register_half == 1 ? (old & 0xffff0000) | (loaded & 0xffff) : loaded << 16 | (old & 0xffff);
}

void load_word(const Step& step, Wave& wave, const Transfer& transfer, unsigned index) {
  const Slot place = step.result.low + index;
  const uint8_t* const memory = transfer.memory + 4 * index;
  const uint8_t* const poison = transfer.on_chip != nullptr ? transfer.on_chip->poison() : nullptr;
  const unsigned size = transfer.size;
  if (poison == nullptr && !step.extends_sign && step.register_half == 0) {
    Words& values = wave.vectors[place];
    for (const unsigned lane : EachLane{transfer.lanes})
      values[lane] = read_word(memory + transfer.offsets[lane], size);
    wave.poisoned_lanes[place] &= ~transfer.lanes;
    return;
  }
  for (const unsigned lane : EachLane{transfer.lanes}) {
    const uint64_t offset = transfer.offsets[lane];
    const Word old = wave.get(place, lane);
    wave.set(
        place, lane,
        {place_part(step, size, read_word(memory + offset, size), old.bits),
         place_part(step, size, poison != nullptr ? read_word(poison + 4 * index + offset, size) : 0, old.poison)});
  }
}

/// Padding is stored along with the values around it, but it never starts an object, and seldom a pair of words.
void refuse_undefined_data(const Step& step, const Wave& wave, const Transfer& transfer, unsigned index,
                           unsigned shift) {
  if (index != 0 && transfer.size > 8) return;
  const Slot place = step.sources[2].low + index;
  for (const unsigned lane : EachLane{wave.poisoned_lanes[place] & transfer.lanes}) {
    if (field(wave.vector_poison[place][lane], shift, 8) == 0) continue;
    fault(step, wave, lane, "undefined value in a",
          describe_place(transfer.object->description, transfer.offsets[lane]));
  }
}

void store_word(const Step& step, const Wave& wave, const Transfer& transfer, unsigned index) {
  const Slot place = step.sources[2].low + index;
  const unsigned shift = step.register_half == 2 ? 16 : 0;
  const unsigned size = transfer.size;
  if (transfer.object != nullptr) refuse_undefined_data(step, wave, transfer, index, shift);
  uint8_t* const memory = transfer.memory + 4 * index;
  const Words& values = wave.vectors[place];
  for (const unsigned lane : EachLane{transfer.lanes})
    write_word(memory + transfer.offsets[lane], size, values[lane] >> shift);
  if (transfer.on_chip == nullptr) return;
  if ((wave.poisoned_lanes[place] & transfer.lanes) != 0) transfer.on_chip->make_room_for_poison();
  uint8_t* const poison = transfer.on_chip->poison();
  for (const unsigned lane : EachLane{poison != nullptr ? transfer.lanes : 0}) {
    write_word(poison + 4 * index + transfer.offsets[lane], size, wave.get(place, lane).poison >> shift);
  }
}

/// Remembers the bytes that the launch has written, since the scalar cache does not see them.
void mark_written(const Transfer& transfer) {
  execute::Bytes& written = transfer.object->written;
  if (written.data() == nullptr) written = execute::Bytes(transfer.object->size / 8 + 16);
  auto* const marks = reinterpret_cast<uint64_t*>(written.data());
  for (const unsigned lane : EachLane{transfer.lanes}) {
    const uint64_t offset = transfer.offsets[lane];
    marks[offset / 64] |= low_mask(transfer.size) << offset % 64;
    if (offset % 64 + transfer.size > 64) marks[offset / 64 + 1] |= low_mask(transfer.size) >> (64 - offset % 64);
  }
}

uint64_t wide_value(const Wave& wave, Pair place, unsigned lane) {
  return wave.vectors[place.low][lane] | uint64_t{wave.vectors[place.high][lane]} << 32;
}

}  // namespace

void load(const Step& step, Wave& wave) {
  for_each_region(step, wave, [&](const Transfer& transfer) {
    if (!step.site->is_coherent && transfer.on_chip != &wave.scratch) check_stores_before_barrier(step, wave, transfer);
    for (unsigned index = 0; 4 * index < transfer.size; ++index) load_word(step, wave, transfer, index);
  });
}

void store(const Step& step, Wave& wave) {
  for_each_region(step, wave, [&](const Transfer& transfer) {
    for (unsigned index = 0; 4 * index < transfer.size; ++index) store_word(step, wave, transfer, index);
    if (transfer.object != nullptr) mark_written(transfer);
    if (transfer.on_chip == &wave.scratch || !wave.dispatch->has_several_waves()) return;
    wave.scoreboard.add_store(
        store_counter(wave, transfer),
        {.site = step.site, .memory = transfer.memory, .lanes = transfer.lanes, .offsets = transfer.offsets});
  });
}

void update_atomically(const Step& step, Wave& wave) {
  for (const Pair data : {step.sources[2], step.sources[3]}) wave.require_defined(step, data, "an atomic access");
  for_each_region(step, wave, [&](const Transfer& transfer) {
    if (transfer.on_chip == &wave.scratch)
      wave.fault(step, "an atomic access to scratch memory", first_lane(transfer.lanes));
    if (transfer.object != nullptr) mark_written(transfer);
    for (const unsigned lane : EachLane{transfer.lanes}) {
      const uint64_t offset = transfer.offsets[lane];
      require_alignment(step, wave, lane, offset + (transfer.object != nullptr ? transfer.object->address : 0),
                        transfer.size);
      uint64_t old = 0;
      std::memcpy(&old, transfer.memory + offset, transfer.size);
      const uint64_t updated =
          step.atomic(old, wide_value(wave, step.sources[2], lane), wide_value(wave, step.sources[3], lane));
      std::memcpy(transfer.memory + offset, &updated, transfer.size);
      wave.set(step.result.low, lane, {static_cast<uint32_t>(old)});
      wave.set(step.result.high, lane, {static_cast<uint32_t>(old >> 32)});
    }
  });
}

// Compilers widen scalar loads, so what lies beyond the end of the object is only poisoned.
void load_scalars(const Step& step, Wave& wave) {
  const uint64_t base = wave.defined(step, step.sources[0], "an address");
  const uint64_t address = base + wave.defined(step, step.sources[1], "an address") + sign_extend(step.immediate, 32);
  const Object& object = object_near(step, wave, std::nullopt, address);
  const uint64_t offset = address - object.address;
  if (offset >= object.size) refuse_bounds(step, wave, std::nullopt, object.description, offset, object.size);
  const unsigned size = step.site->info().access_bytes;
  require_alignment(step, wave, std::nullopt, address, std::min(size, 4U));
  const uint64_t present = std::min<uint64_t>(size, object.size - offset);
  const uint8_t* const marks = step.site->is_coherent ? nullptr : object.written.data();
  for (uint64_t byte = offset; marks != nullptr && byte < offset + present; ++byte) {
    if (!has_bit(marks[byte / 8], byte % 8)) continue;
    fault(step, wave, std::nullopt, "scalar",
          describe_place(object.description, offset) + ", which this launch has written");
  }
  std::array<uint32_t, 16> words = {};
  std::memcpy(words.data(), object.host + offset, present);
  if (size < 4 && present == size) {
    wave.scalars[step.result.low] = {place_part(step, size, words[0], 0)};
    return;
  }
  for (unsigned index = 0; 4 * index < size; ++index) {
    const auto defined_bytes = static_cast<unsigned>(present - std::min<uint64_t>(present, 4 * index));
    wave.scalars[step.result.low + index] = {words[index], static_cast<uint32_t>(~low_mask(8 * defined_bytes))};
  }
}

}  // namespace heddle::emulator::steps

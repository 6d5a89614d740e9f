#include "execute/amdgpu/dispatch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/bits.h"
#include "support/error.h"

namespace heddle::emulator {
namespace {

/// After about this many instructions a wave yields, so that one which waits for another does not wait for ever.
constexpr uint64_t instructions_in_a_turn = 20'000;

/// Adding a wave's offset to it carries into the high word.
constexpr uint64_t queue_scratch = 0x77'ffff'f000;
uint32_t scratch_offset(const Wave& wave) { return (wave.index + 1) << 12; }

}  // namespace

Dispatch::Dispatch(const CodeObject& object, const KernelImage& kernel, Code& code, const execute::Launch& launch,
                   const Packet& packet, execute::AddressMap objects, std::vector<std::unique_ptr<Wave>>& waves)
    : object_(object), kernel_(kernel), code_(code), launch_(launch), packet_(packet), objects_(std::move(objects)) {
  const auto threads = static_cast<uint32_t>(launch.block.count());
  const uint32_t count = (threads + kernel.wave_size - 1) / kernel.wave_size;
  while (waves.size() < count) waves.push_back(std::make_unique<Wave>());
  waves_ = std::span(waves).first(count);
  for (uint32_t index = 0; index < count; ++index) {
    waves[index]->index = index;
    waves[index]->dispatch = this;
    waves[index]->scratch.allocate(uint64_t{packet.scratch_bytes} * kernel.wave_size);
  }
  shared_.allocate(packet.shared_bytes);
  packed_indices_.resize(count * kernel.wave_size / warp_size);
  for (uint32_t thread = 0; thread < threads; ++thread) {
    const auto [x, y, z] = thread_index(thread);
    packed_indices_[thread / warp_size][thread % warp_size] =
        field(x | y << 10 | z << 20, 0, 10 * kernel.descriptor.thread_dimensions());
  }
}

std::array<uint32_t, 3> Dispatch::thread_index(uint32_t thread) const {
  const execute::Extent& block = launch_.block;
  return {thread % block.x, thread / block.x % block.y, thread / block.x / block.y};
}

uint64_t Dispatch::scratch_base(const Wave& wave) { return queue_scratch + scratch_offset(wave); }

execute::Statistics Dispatch::run() {
  auto& [x, y, z] = group_;
  for (z = 0; z < launch_.grid.z; ++z) {
    for (y = 0; y < launch_.grid.y; ++y) {
      for (x = 0; x < launch_.grid.x; ++x) run_group();
    }
  }
  statistics_.blocks = launch_.grid.count();
  statistics_.threads = statistics_.blocks * launch_.block.count();
  statistics_.lanes = kernel_.wave_size;
  for (size_t kind = 0; kind < counts_.size(); ++kind)
    statistics_.details.emplace_back(kind_names[kind], counts_[kind]);
  statistics_.details.emplace_back("waits for a load", stalls_);
  return statistics_;
}

void Dispatch::run_group() {
  shared_.reset();
  late_waves_.clear();
  for (const auto& wave : waves_) {
    start(*wave);
    take_turn(*wave);
  }
  const auto any_is = [&](Wave::State state) {
    return std::ranges::any_of(waves_, [&](const auto& wave) { return wave->state == state; });
  };
  while (any_is(Wave::State::running) || any_is(Wave::State::at_barrier)) {
    if (!any_is(Wave::State::running)) release_barrier();
    for (const auto& wave : waves_) take_turn(*wave);
  }
}

/// As in the hardware, a wave that has ended holds up no barrier.
void Dispatch::release_barrier() {
  late_waves_.clear();
  for (const auto& wave : waves_) {
    if (wave->state != Wave::State::at_barrier) continue;
    wave->state = Wave::State::running;
    Scoreboard& scoreboard = wave->scoreboard;
    scoreboard.pass_barrier();
    const auto has_stores = [&](unsigned counter) { return !scoreboard.stores(counter).empty(); };
    if (has_stores(counter::stores) || has_stores(counter::loads) || has_stores(counter::shared)) {
      late_waves_.push_back(wave.get());
    }
  }
}

void Dispatch::start(Wave& wave) const {
  const Descriptor& descriptor = kernel_.descriptor;
  wave.reset(kernel_.vector_registers, kernel_.wave_size);
  wave.next_address = packet_.image_address + kernel_.descriptor_address + descriptor.entry_offset;
  wave.mode = descriptor.float_mode();
  const uint64_t first_thread = uint64_t{wave.index} * kernel_.wave_size;
  const uint64_t lanes = low_mask(std::min<uint64_t>(launch_.block.count() - first_thread, kernel_.wave_size));
  for (unsigned half = 0; half < 2; ++half)
    wave.scalars[reg::exec + half] = {field(lanes, warp_size * half, warp_size)};
  for (unsigned half = 0; half < kernel_.wave_size / warp_size; ++half) set_thread_indices(wave, half);
  set_scalar_registers(wave);
}

void Dispatch::set_thread_indices(Wave& wave, unsigned half) const {
  const Words& packed = packed_indices_[wave.index * kernel_.wave_size / warp_size + half];
  const bool are_apart = generation() == Generation::gfx10;
  for (unsigned axis = 0; axis < (are_apart ? kernel_.descriptor.thread_dimensions() : 1); ++axis) {
    const unsigned place = reg::first_vector + half * slot::per_half + axis;
    wave.vectors[place] = packed;
    wave.poisoned_lanes[place] = ~wave.scalars[reg::exec + half].bits;
    if (are_apart)
      std::ranges::for_each(wave.vectors[place], [&](uint32_t& word) { word = field(word, 10 * axis, 10); });
  }
}

/// Returns the register after them.
unsigned Dispatch::set_group_indices(Wave& wave, unsigned next) const {
  const Descriptor& descriptor = kernel_.descriptor;
  if (generation() == Generation::gfx12) {
    if (descriptor.has_group_index(0)) wave.scalars[reg::group_x] = {group_[0]};
    if (descriptor.has_group_index(1) || descriptor.has_group_index(2))
      wave.scalars[reg::group_y_and_z] = {group_[1] | (descriptor.has_group_index(2) ? group_[2] << 16 : 0)};
    return next;
  }
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (descriptor.has_group_index(axis)) wave.scalars[next++] = {group_[axis]};
  }
  return next;
}

void Dispatch::set_scalar_registers(Wave& wave) const {
  struct UserRegisters {
    unsigned count;
    std::optional<uint64_t> value;  ///< None if a chip with architected scratch memory has no use for them.
  };
  const Descriptor& descriptor = kernel_.descriptor;
  const auto scratch = generation() == Generation::gfx10 ? std::optional(queue_scratch) : std::nullopt;
  const std::array<UserRegisters, 7> by_property = {{{4, scratch},
                                                     {2, packet_.own_address},
                                                     {2, packet_.queue_address},
                                                     {2, packet_.arguments_address},
                                                     {2, 0},
                                                     {2, scratch},
                                                     {1, packet_.scratch_bytes}}};
  unsigned next = 0;
  for (unsigned property = 0; property < by_property.size(); ++property) {
    const auto& [count, value] = by_property[property];
    for (unsigned word = 0; word < count && has_bit(descriptor.properties, property); ++word, ++next) {
      if (value && next < descriptor.user_registers()) wave.scalars[next] = {field(*value, 32 * (word % 2), 32)};
    }
  }
  next = set_group_indices(wave, descriptor.user_registers());
  if (descriptor.has_group_information()) {
    wave.scalars[next++] = {static_cast<uint32_t>(waves_.size()) | wave.index << 20 | (wave.index == 0 ? 1U << 31 : 0)};
  }
  if (scratch && descriptor.has_scratch()) wave.scalars[next] = {scratch_offset(wave)};
}

void Dispatch::take_turn(Wave& wave) {
  const uint64_t end_of_turn = clock() + instructions_in_a_turn;
  for (CodeBlock* block = nullptr; wave.state == Wave::State::running && clock() < end_of_turn;) {
    CodeBlock* unknown = nullptr;
    CodeBlock*& next = block != nullptr ? block->successors[wave.next_address == block->end ? 1 : 0] : unknown;
    if (next == nullptr || next->address != wave.next_address || next->mode != wave.mode) {
      next = &code_.block_at(wave.next_address, wave.mode);
    }
    block = next;
    run_block(*block, wave);
  }
  if (!watch_.is_due(clock())) return;
  const uint64_t group = group_[0] + launch_.grid.x * (group_[1] + uint64_t{launch_.grid.y} * group_[2]);
  if (const auto problem = watch_.check(clock(), group)) {
    fault(wave, fmt::format("at {:#x}", wave.next_address - image_address()), *problem);
  }
}

void Dispatch::run_block(const CodeBlock& block, Wave& wave) {
  const unsigned lanes = std::popcount(wave.scalars[reg::exec].bits) +
                         (kernel_.wave_size > warp_size ? std::popcount(wave.scalars[reg::exec + 1].bits) : 0);
  statistics_.warp_instructions += block.instructions;
  statistics_.thread_instructions += block.instructions * lanes;
  for (size_t kind = 0; kind < counts_.size(); ++kind) counts_[kind] += block.counts[kind];
  wave.next_address = block.end;
  for (const Step& step : block.steps) {
    if ((step.touched & wave.scoreboard.awaited()) != 0) [[unlikely]] {
      for (const Site::Use& use : step.site->uses) wave.require_ready(step, use);
    }
    step.run(step, wave);
  }
  if (!block.refusal.empty()) fault(wave, block.refused_instruction, block.refusal);
}

void Dispatch::fault(const Wave& wave, std::string_view instruction, std::string_view problem,
                     std::optional<unsigned> lane) const {
  const std::string who =
      lane ? fmt::format("thread ({})", fmt::join(thread_index(wave.index * kernel_.wave_size + *lane), ", "))
           : fmt::format("wave {}", wave.index);
  const uint64_t entry = kernel_.descriptor_address + kernel_.descriptor.entry_offset;
  throw InputError(
      object_.path,
      fmt::format("{}, in kernel '{}', block ({}), {}\n{}: note: the instruction is {}; the kernel starts at {:#x}",
                  problem, kernel_.name, fmt::join(group_, ", "), who, object_.path, instruction, entry));
}

}  // namespace heddle::emulator

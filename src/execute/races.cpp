#include "execute/races.h"

#include <fmt/format.h>

#include <algorithm>

namespace heddle::execute {
namespace {

/// As in PTX, a volatile access is a relaxed atomic one.
bool acts_atomically(const Step* step, const Site& site) {
  return !site.access.is_plain() || (step->form.op != Op::load && step->form.op != Op::store);
}

bool releases(const Site& site) { return site.writes && site.access.ordering >= Ordering::release; }

std::string describe_access(const Code& code, const Step* step) {
  const Op op = step->form.op;
  const uint32_t size = code.sites[step->extra].size;
  return fmt::format("{} of {} byte{}", op == Op::load || op == Op::store ? name_of(op) : "atomic access", size,
                     size == 1 ? "" : "s");
}

}  // namespace

void RaceDetector::access(const Step* step, const Warp& warp, unsigned lane, const Object& object,
                          const uint8_t* place) {
  const Site& site = warp.code.sites[step->extra];
  const uint32_t thread = warp.index * warp_size + lane;
  const bool is_atomic = acts_atomically(step, site);
  const bool is_shared = object.space == Space::shared;
  if (is_atomic && step->form.op != Op::store) order.observe(thread, place);

  const Moment now = order.now(thread);
  Record record{now.block, now.time, warp.position_of(step), static_cast<uint16_t>(thread), 0, site.writes, is_atomic};
  const auto start = reinterpret_cast<uintptr_t>(place);
  const uint64_t end = start + site.size;
  for (uint64_t byte = start; byte < end; byte = (byte | (word_size - 1)) + 1) {
    record.bytes = static_cast<uint8_t>(low_mask(static_cast<unsigned>(end - byte)) << byte % word_size & 15);
    History& history = history_of(byte / word_size);
    for (Record& earlier : history) {
      if (is_shared && earlier.block != now.block) earlier = {};
      if (earlier.conflicts_with(record) && !order.precedes(earlier.moment(), thread)) {
        report(warp, record, earlier, object, static_cast<uint64_t>(place - object.host));
      }
    }
    remember(history, record);
  }

  if (releases(site)) order.fence(thread, site.access.scope);
  if (is_atomic && site.writes) order.publish(thread, place, is_shared);
}

RaceDetector::History& RaceDetector::history_of(uint64_t word) {
  std::unique_ptr<Page>& page = pages_[word / page_words];
  if (!page) page = std::make_unique<Page>();
  return (*page)[word % page_words];
}

/// An earlier record is dropped without loss if whatever races with it races with the new one too. Failing that, one
/// of the same kind goes; the first stay, so that a word that many threads read keeps readers that are far apart.
void RaceDetector::remember(History& history, const Record& record) const {
  const bool is_plain_store = record.writes && !record.is_atomic;
  for (Record& earlier : history) {
    if (is_plain_store || (earlier.is_like(record) && order.plainly_precedes(earlier.moment(), record.thread))) {
      earlier.bytes &= ~record.bytes;
    }
  }
  const auto worth = [&](const Record& earlier) {
    if (earlier.bytes == 0) return 0;
    if (earlier.is_like(record) && earlier.bytes == record.bytes) return 1;
    return order.plainly_precedes(earlier.moment(), record.thread) ? 2 : 3;
  };
  *std::ranges::min_element(history.rbegin(), history.rend(), {}, worth) = record;
}

void RaceDetector::report(const Warp& warp, const Record& record, const Record& earlier, const Object& object,
                          uint64_t offset) {
  const Grid& grid = warp.grid;
  const Step* step = warp.step_at(record.step);
  const Step* other = warp.step_at(earlier.step);
  throw grid.diagnose(
      warp, step, record.thread % warp_size,
      fmt::format("data race: {} at offset {} of {}", describe_access(warp.code, step), offset, object.description),
      grid.note(other, fmt::format("it races with this {}, in {}", describe_access(warp.code, other),
                                   grid.describe_thread(earlier.block - 1, earlier.thread))));
}

}  // namespace heddle::execute

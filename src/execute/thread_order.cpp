#include "execute/thread_order.h"

#include <algorithm>
#include <utility>

namespace heddle::execute {

void ThreadOrder::start_block(size_t thread_count) {
  ++block_;
  barrier_time_ = 0;
  threads_.assign(thread_count, {});
}

ThreadOrder::EventId ThreadOrder::add(const Event& event) {
  events_.push_back(event);
  return static_cast<EventId>(events_.size() - 1);
}

/// Adds nothing in the commonest cases where one event covers the other, so that polling does not grow the graph.
ThreadOrder::EventId ThreadOrder::join(EventId a, EventId b) {
  const auto [earlier, later] = std::minmax(a, b);
  const auto [first, second] = events_[later].follows;
  if (earlier == 0 || earlier == later || earlier == first || earlier == second) return later;
  return add({.follows = {a, b}});
}

void ThreadOrder::meet(std::span<const WarpLanes> parties, bool is_whole_block) {
  Thread all;
  for (const WarpLanes& party : parties) {
    for (const unsigned lane : EachLane{party.lanes}) {
      const Thread& thread = threads_[party.warp * warp_size + lane];
      all.known = join(all.known, thread.known);
      all.fenced = {join(all.fenced.to_block, thread.fenced.to_block),
                    join(all.fenced.to_device, thread.fenced.to_device)};
    }
  }
  for (const WarpLanes& party : parties) all.known = add({block_, party, {all.known}});
  for (const WarpLanes& party : parties) {
    for (const unsigned lane : EachLane{party.lanes}) threads_[party.warp * warp_size + lane] = all;
  }
  if (is_whole_block) barrier_time_ = static_cast<uint32_t>(events_.size());
}

void ThreadOrder::fence(uint32_t thread, Scope scope) {
  Thread& state = threads_[thread];
  state.fenced.to_block = add({block_, {thread / warp_size, lane_bit(thread % warp_size)}, {state.known}});
  if (scope != Scope::block) state.fenced.to_device = state.fenced.to_block;
}

/// Forgets what was for an earlier block alone.
void ThreadOrder::leave_block(Publication& publication) const {
  if (std::exchange(publication.block, block_) == block_) return;
  if (publication.is_shared) publication.release.to_device = 0;
  publication.release.to_block = publication.release.to_device;
}

void ThreadOrder::publish(uint32_t thread, const void* place, bool is_shared) {
  const Release& fenced = threads_[thread].fenced;
  if (fenced.to_block == 0) return;
  Publication& publication = publications_[place];
  publication.is_shared = is_shared;
  leave_block(publication);
  Release& release = publication.release;
  release = {join(release.to_block, fenced.to_block), join(release.to_device, fenced.to_device)};
}

void ThreadOrder::observe(uint32_t thread, const void* place) {
  const auto found = publications_.find(place);
  if (found == publications_.end()) return;
  leave_block(found->second);
  const EventId published = found->second.release.to_block;
  Thread& state = threads_[thread];
  if (std::exchange(state.last_observed, published) != published) state.known = join(state.known, published);
}

void ThreadOrder::visit_next_event() {
  const EventId id = search_.frontier.top();
  while (!search_.frontier.empty() && search_.frontier.top() == id) search_.frontier.pop();
  const Event& event = events_[id];
  for (const EventId earlier : event.follows) {
    if (earlier != 0) search_.frontier.push(earlier);
  }
  Lanes<EventId>& latest = search_.latest[{event.block, event.party.warp}];
  for (const unsigned lane : EachLane{event.party.lanes}) latest[lane] = std::max(latest[lane], id);
}

bool ThreadOrder::precedes(const Moment& moment, uint32_t thread) {
  if (plainly_precedes(moment, thread)) return true;
  if (const EventId known = threads_[thread].known; known != search_.start) {
    search_ = {.start = known};
    search_.frontier.push(known);
  }
  while (search_.latest[{moment.block, moment.thread / warp_size}][moment.thread % warp_size] < moment.time) {
    if (search_.frontier.empty() || search_.frontier.top() < moment.time) return false;
    visit_next_event();
  }
  return true;
}

}  // namespace heddle::execute

// Each temporary is followed back from its uses to its definition, so the cost is the size of the answer. Parking
// bounds that: a nest of branches would otherwise have a mask for each level live in each block.
#include "backend/amdgpu/lives.h"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <bit>
#include <queue>

#include "support/groups.h"

namespace heddle::amdgpu {
namespace {

/// Some of the 64 followed temporaries from the one at `first` on.
struct Subset {
  uint32_t first;
  uint64_t bits;

  bool operator==(const Subset&) const = default;
};

/// Follows temporaries 64 at a time, each as one bit. They must come in order.
class Follower {
 public:
  explicit Follower(const Lives& lives) : lives_(lives), states_(lives.function.blocks.size()) {}

  std::vector<Temp> temps;
  Groups<Label, Subset>::Entries live_in;

  void add_use(Temp temp, Label user) {
    if (temps.empty() || temps.back() != temp) {
      if (temps.size() - first_ == 64) finish_batch();
      touch(lives_.block_at(lives_.definition(temp))).defined |= uint64_t{1} << (temps.size() - first_);
      temps.push_back(temp);
    }
    make_live(user, uint64_t{1} << (temps.size() - first_ - 1));
  }

  void finish_batch() {
    // Latest first, so that they travel together.
    while (!pending_.empty()) {
      const Label block = pending_.top();
      pending_.pop();
      states_[block].is_pending = false;
      for (const Label source : lives_.function.blocks[block].node(lives_.bank).predecessors)
        make_live(source, states_[block].live);
    }
    for (const Label block : touched_) {
      const uint64_t live = std::exchange(states_[block], {}).live;
      if (live != 0) live_in.emplace_back(block, Subset{first_, live});
    }
    touched_.clear();
    first_ = temps.size();
  }

 private:
  struct State {
    uint64_t defined = 0;
    uint64_t live = 0;
    bool is_pending = false;
  };

  State& touch(Label block) {
    if ((states_[block].defined | states_[block].live) == 0) touched_.push_back(block);
    return states_[block];
  }

  void make_live(Label block, uint64_t bits) {
    bits &= ~(states_[block].defined | states_[block].live);
    if (bits == 0) return;
    touch(block).live |= bits;
    if (!std::exchange(states_[block].is_pending, true)) pending_.push(block);
  }

  const Lives& lives_;
  IdVector<Label, State> states_;
  uint32_t first_ = 0;  ///< Where the batch starts in `temps`.
  std::vector<Label> touched_;
  std::priority_queue<Label> pending_;
};

}  // namespace

Lives::Lives(const MachineFunction& function, Bank bank)
    : function(function),
      bank(bank),
      live_in_(function.blocks.size()),
      definitions_(function.temps.size()),
      last_uses_(function.temps.size()) {
  Groups<Temp, Label>::Entries far_uses;
  uint32_t position = 0;
  for (const Label label : function.blocks.ids()) {
    const MachineBlock& block = function.blocks[label];
    starts_.add(position);
    for (const Temp parameter : block.node(bank).parameters) definitions_[parameter] = position;
    for (const Instruction& instruction : block.code) {
      ++position;
      for_each_temp(instruction.results(), bank, [&](Temp temp) { definitions_[temp] = position; });
    }
    position += 2;
    for_each_use(label, [&](Temp temp, uint32_t use) {
      if (std::exchange(last_uses_[temp], use) <= start(label) && definitions_[temp] < start(label))
        far_uses.emplace_back(temp, label);
    });
  }
  starts_.add(position);

  park_longest(far_uses);
  std::erase_if(far_uses, [&](const auto& use) { return parked_until(use.first) != 0; });
  std::ranges::sort(far_uses);
  follow(far_uses);
}

void Lives::follow(std::span<const std::pair<Temp, Label>> far_uses) {
  Follower follower(*this);
  for (const auto& [temp, user] : far_uses) follower.add_use(temp, user);
  follower.finish_batch();
  const Groups<Label, Subset> subsets(function.blocks.size(), follower.live_in);
  std::span<const Subset> previous;
  Range range;
  for (const Label block : function.blocks.ids()) {
    if (subsets[block].empty()) continue;
    if (!std::ranges::equal(subsets[block], previous)) {
      previous = subsets[block];
      range.first = live_temps_.size();
      for (const auto& [first, bits] : previous) {
        for (uint64_t rest = bits; rest != 0; rest &= rest - 1)
          live_temps_.push_back(follower.temps[first + std::countr_zero(rest)]);
      }
      range.count = live_temps_.size() - range.first;
    }
    live_in_[block] = range;
  }
}

// As in linear scan (Poletto and Sarkar, 1999), a life is taken as one interval. `far_uses` are in the blocks' order.
void Lives::park_longest(std::span<const std::pair<Temp, Label>> far_uses) {
  // Parking starts only at over twice the bank's registers, and then leaves room for what is within a block.
  const size_t too_many = bank == Bank::vector ? 600 : 250;
  const size_t kept = bank == Bank::vector ? 128 : 48;
  if (far_uses.size() <= too_many) return;

  IdVector<Temp, uint32_t> ends(function.temps.size());
  std::vector<Temp> crossing;
  std::vector<Label> loops;
  for (const Label label : function.blocks.ids()) {
    while (!loops.empty() && function.blocks[loops.back()].loop_end <= label) loops.pop_back();
    if (function.blocks[label].loop_end) loops.push_back(label);
    for (; !far_uses.empty() && far_uses.front().second == label; far_uses = far_uses.subspan(1)) {
      const Temp temp = far_uses.front().first;
      const auto entered =
          std::ranges::upper_bound(loops, definitions_[temp], {}, [&](Label each) { return start(each); });
      if (ends[temp] == 0) crossing.push_back(temp);
      ends[temp] =
          std::max(ends[temp], entered != loops.end() ? start(function.blocks[*entered].loop_end) - 1 : end(label));
    }
  }

  std::ranges::sort(crossing, {}, [&](Temp temp) { return std::pair(definitions_[temp], temp); });
  const auto beyond = [&](size_t limit) {
    std::vector<Temp> longest;
    absl::btree_set<std::pair<uint32_t, Temp>> open;
    for (const Temp temp : crossing) {
      while (!open.empty() && open.begin()->first < definitions_[temp]) open.erase(open.begin());
      open.emplace(ends[temp], temp);
      if (open.size() > limit) longest.push_back(open.extract(std::prev(open.end())).value().second);
    }
    return longest;
  };
  if (crossing.size() <= too_many || beyond(too_many).empty()) return;
  parked_until_.resize(function.temps.size());
  for (const Temp temp : beyond(kept)) parked_until_[temp] = ends[temp];
}

void Lives::live_out(Label block, TempSet& live) const {
  const Node& node = function.blocks[block].node(bank);
  live.clear();
  for (const Label successor : node.successors) {
    for (const Temp temp : live_in(successor)) live.insert(temp);
  }
  for_each_temp(node.arguments, bank, [&](Temp temp) { live.insert(temp); });
}

Label Lives::block_at(uint32_t position) const {
  return Label(std::ranges::upper_bound(starts_, position) - starts_.begin() - 1);
}

}  // namespace heddle::amdgpu

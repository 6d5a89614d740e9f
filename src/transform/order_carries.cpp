// Puts the sum of each link beside its carry, and the links of a chain one after the other. Back ends then need one
// instruction for a link, and PTX's single flag never has to be saved.
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "transform/passes.h"

namespace heddle {
namespace {

bool is_test(Op op) { return info(op).shape == Shape::carry_test; }
bool is_product(Op op) { return op == Op::mul || op == Op::mul_high_u || op == Op::mul_high_s; }

struct Link {
  Value sum;
  Value carry;
  Value in;
  Id<Link> next;  ///< The first link that takes its carry.
  bool is_placed = false;
};

class CarryOrdering {
 public:
  CarryOrdering(Function& function, BlockId block) : function_(function), body_(function.blocks[block].body) {}

  void run() {
    // The constant is made first, as adding a value moves the instructions.
    no_carry_ = function_.constant(Type::pred, 0);
    for (const Value value : body_) {
      if (is_carry_op(function_.op(value))) add(value);
    }
    for (const Value value : body_) adopt_plain_sum(value);
    const size_t patience = has_crossed_chains() ? waiting_limit : 0;
    for (const Value value : std::exchange(body_, {})) {
      if (const auto found = members_.find(value); found != members_.end()) {
        wait(found->second);
        if (waiting_.size() > patience) place_waiting();
        continue;
      }
      const Op op = function_.op(value);
      if (op == Op::call || op == Op::call_indirect || needs_waiting_link(value)) place_waiting();
      body_.push_back(value);
    }
    place_waiting();
  }

 private:
  /// Links wait for the rest of their chain, but their operands stay in registers meanwhile.
  static constexpr size_t waiting_limit = 64;

  using Key = std::tuple<bool, Value, Value, Value>;

  static Key key(bool subtracts, Value a, Value b, Value in) {
    return subtracts || a < b ? Key(subtracts, a, b, in) : Key(subtracts, b, a, in);
  }

  [[nodiscard]] std::tuple<bool, bool, Value> rank(Value operand) const {
    return {is_product(function_.op(operand)), !function_.is_leaf(operand), operand};
  }

  void add(Value value) {
    auto& [a, b, in] = function_[value].words;
    const bool subtracts = function_.op(value) == Op::sub_borrow || function_.op(value) == Op::borrow_out;
    // Both halves name their operands alike, with the latest product first, where PTX can fuse it.
    if (!subtracts && rank(b) > rank(a)) std::swap(a, b);
    const auto half = is_test(function_.op(value)) ? &Link::carry : &Link::sum;
    Id<Link>& id = by_operands_[key(subtracts, a, b, in)];
    if (!id || links_[id].*half) id = links_.add({.in = in});
    links_[id].*half = value;
    members_[value] = id;
    if (const auto source = members_.find(in); source != members_.end() && !links_[source->second].next)
      links_[source->second].next = id;
  }

  /// The sum of a first link is an ordinary addition until here.
  void adopt_plain_sum(Value value) {
    const Op op = function_.op(value);
    if (op != Op::add && op != Op::sub) return;
    const auto [a, b, unused] = function_[value].words;
    auto found = by_operands_.find(key(op == Op::sub, a, b, no_carry_));
    if (found == by_operands_.end() && op == Op::add && function_.is_constant(b))
      found = by_operands_.find(key(true, a, function_.constant(function_.type(b), -function_.bits(b)), no_carry_));
    if (found == by_operands_.end() || links_[found->second].sum) return;
    Link& link = links_[found->second];
    const Type type = function_.type(value);
    Instruction& sum = function_[value] = function_[link.carry];
    sum.op = sum.op == Op::borrow_out ? Op::sub_borrow : Op::add_carry;
    sum.type = type;
    link.sum = value;
    members_[value] = found->second;
  }

  /// Whether another link comes between one and the link that takes its carry.
  [[nodiscard]] bool has_crossed_chains() const {
    Id<Link> last;
    absl::flat_hash_set<Id<Link>> seen;
    return std::ranges::any_of(body_, [&](Value value) {
      const auto found = members_.find(value);
      if (found == members_.end() || !seen.insert(found->second).second) return false;
      const Value in = links_[found->second].in;
      const Id<Link> before = std::exchange(last, found->second);
      return members_.contains(in) && links_[before].carry != in;
    });
  }

  void wait(Id<Link> id) {
    if (!links_[id].is_placed && std::ranges::find(waiting_, id) == waiting_.end()) waiting_.push_back(id);
  }

  [[nodiscard]] bool needs_waiting_link(Value user) const {
    return std::ranges::any_of(function_.operands(user), [&](Value operand) {
      const auto found = members_.find(operand);
      return found != members_.end() && !links_[found->second].is_placed;
    });
  }

  [[nodiscard]] bool is_ready(Id<Link> id) const {
    return id && !links_[id].is_placed && std::ranges::find(waiting_, id) != waiting_.end() &&
           !needs_waiting_link(links_[id].sum ? links_[id].sum : links_[id].carry);
  }

  void place_waiting() {
    for (const Id<Link> first : waiting_) {
      for (Id<Link> id = first; is_ready(id); id = links_[id].next) {
        links_[id].is_placed = true;
        for (const Value half : {links_[id].sum, links_[id].carry}) {
          if (half) body_.push_back(half);
        }
      }
    }
    waiting_.clear();
  }

  Function& function_;
  ValueList& body_;
  Value no_carry_;
  IdVector<Id<Link>, Link> links_;
  absl::flat_hash_map<Key, Id<Link>> by_operands_;
  absl::flat_hash_map<Value, Id<Link>> members_;
  std::vector<Id<Link>> waiting_;
};

}  // namespace

bool order_carries(Module& /*module*/, Function& function) {
  bool changed = false;
  for (const BlockId block : function.blocks.ids()) {
    if (std::ranges::none_of(function.blocks[block].body, [&](Value value) { return is_carry_op(function.op(value)); }))
      continue;
    CarryOrdering(function, block).run();
    changed = true;
  }
  return changed;
}

}  // namespace heddle

// Computes an address from its neighbour's, where the two differ by an amount that is the same for the whole launch.
//
// With 64-bit strides, `p[(i - 1) * sx + j * sy]` takes a dozen instructions, and a register pair if it is hoisted.
// Each index is multiplied out, and those that agree in all that varies share the address in the middle of them. The
// distances come from the kernel's arguments, which take no vector registers.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/provenance.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

/// A product of values, in order; the places that are left over are invalid.
using Monomial = std::array<Value, 4>;
using Term = std::pair<Monomial, uint64_t>;
/// Ordered by monomial. Arithmetic wraps at 64 bits, as that of addresses does.
using Polynomial = std::vector<Term>;

constexpr size_t term_limit = 16;
constexpr int instruction_limit = 48;
constexpr size_t largest_distance = 3;  ///< In terms.

Polynomial normalised(Polynomial terms) {
  std::ranges::sort(terms);
  Polynomial sum;
  for (const Term& term : terms) {
    if (sum.empty() || sum.back().first != term.first) sum.emplace_back(term.first, 0);
    sum.back().second += term.second;
  }
  return sum;
}

Polynomial plus(Polynomial a, const Polynomial& b, uint64_t factor) {
  for (const auto& [monomial, coefficient] : b) a.emplace_back(monomial, coefficient * factor);
  return normalised(std::move(a));
}

std::optional<Polynomial> times(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const Term& left : a) {
    for (const Term& right : b) {
      std::array<Value, 8> factors;
      std::ranges::merge(left.first, right.first, factors.begin());
      if (factors[4]) return {};
      product.emplace_back(Monomial{factors[0], factors[1], factors[2], factors[3]}, left.second * right.second);
    }
  }
  return normalised(std::move(product));
}

Polynomial distance(const Polynomial& from, const Polynomial& to) {
  Polynomial difference = plus(to, from, UINT64_MAX);
  std::erase_if(difference, [](const Term& term) { return term.second == 0; });
  return difference;
}

size_t cost_of(const Polynomial& terms) {
  return std::ranges::count_if(terms, [](const Term& term) { return static_cast<bool>(term.first[0]); });
}

class BaseSharing {
 public:
  explicit BaseSharing(Function& function) : function_(function), rewriter_(function) {}

  bool run() {
    for (const Block& block : function_.blocks) {
      for (const Value value : block.body) {
        if (is_wide_address(value)) add_member(value);
      }
    }
    for (const std::vector<Member>& group : groups_) choose_leader(group);
    return !followers_.empty() && rewriter_.run_on_originals([&](Value address) {
      if (followers_.contains(address)) follow(address, followers_.at(address));
    });
  }

 private:
  struct Member {
    Value address;
    Polynomial fixed;
  };
  struct Follower {
    Value leader;
    Polynomial distance;
  };

  [[nodiscard]] bool is_arithmetic(Value value) const {
    const Instruction& instruction = function_[value];
    const Op op = instruction.op;
    return op == Op::add || op == Op::sub || op == Op::mul || op == Op::offset ||
           (op == Op::shl && function_.is_constant(instruction.words[1]));
  }

  [[nodiscard]] bool is_wide_address(Value value) const {
    const Instruction& address = function_[value];
    if (address.op != Op::offset || address.type > Type::global_address) return false;
    const Value index = address.words[1];
    const bool is_scaled = is_arithmetic(index) && function_.is_constant(function_.operand(index, 1));
    return is_arithmetic(is_scaled ? function_.operand(index, 0) : index);
  }

  /// Whether a value is an argument of the kernel or a size of the launch, perhaps extended.
  [[nodiscard]] bool is_fixed(Value value) const {
    if (function_.op(value) == Op::sext || function_.op(value) == Op::zext) value = function_.operand(value, 0);
    const Instruction& instruction = function_[value];
    if (instruction.op == Op::special) {
      const auto which = static_cast<Special>(instruction.immediate());
      return which > Special::thread_z && which != Special::lane;
    }
    if (instruction.op == Op::load && instruction.has_more_results == 0 &&
        function_.type(instruction.words[0]) == Type::parameter_address)
      value = split_address(function_, instruction.words[0]).base;
    const ValueList& arguments = function_.blocks[entry_block].parameters;
    return function_.signature.is_kernel && function_.op(value) == Op::parameter &&
           std::ranges::find(arguments, value) != arguments.end();
  }

  [[nodiscard]] bool is_fixed(const Term& term) const {
    return std::ranges::all_of(term.first, [&](Value factor) { return !factor || is_fixed(factor); });
  }

  std::optional<Polynomial> expand(Value value, int& budget) const {
    if (function_.is_constant(value)) return Polynomial{{{}, function_.bits(value)}};
    if (!is_arithmetic(value)) return Polynomial{{{value}, 1}};
    const auto [a, b, unused] = function_[value].words;
    const Op op = function_.op(value);
    const auto left = --budget > 0 ? expand(a, budget) : std::nullopt;
    if (left && op == Op::shl) return plus({}, *left, evaluate(function_.form(value), 1, function_.bits(b)));
    const auto right = left ? expand(b, budget) : std::nullopt;
    if (!right) return {};
    auto result = op == Op::mul ? times(*left, *right) : plus(*left, *right, op == Op::sub ? UINT64_MAX : 1);
    return result && result->size() <= term_limit ? result : std::nullopt;
  }

  /// Terms that cancel are kept, so that the members of a group have the same varying operands.
  void add_member(Value address) {
    int budget = instruction_limit;
    const std::optional<Polynomial> all = expand(address, budget);
    if (!all) return;
    Polynomial varying;
    Member member{.address = address};
    for (const Term& term : *all) {
      const bool is_base = term.first[0] && is_address(function_.type(term.first[0])) && !term.first[1];
      (!is_base && is_fixed(term) ? member.fixed : varying).push_back(term);
    }
    if (is_address_constant(address)) return;
    const auto [group, is_new] = group_of_.try_emplace(std::move(varying), groups_.size());
    if (is_new) groups_.emplace_back();
    groups_[group->second].push_back(std::move(member));
  }

  /// An address that starts from a number has no base by which to tell its object.
  [[nodiscard]] bool is_address_constant(Value address) const {
    while (function_.op(address) == Op::offset) address = function_.operand(address, 0);
    return function_.is_constant(address);
  }

  void choose_leader(const std::vector<Member>& group) {
    constexpr size_t candidate_limit = 32;
    const auto candidates = std::span(group).first(std::min(group.size(), candidate_limit));
    if (group.size() < 2) return;
    const Member& leader = *std::ranges::min_element(candidates, {}, [&](const Member& candidate) {
      size_t cost = 0;
      for (const Member& other : candidates) cost += cost_of(distance(candidate.fixed, other.fixed));
      return cost;
    });
    for (const Member& member : group) {
      Polynomial rest = distance(leader.fixed, member.fixed);
      if (&member != &leader && cost_of(rest) <= largest_distance) followers_[member.address] = {leader.address, rest};
    }
  }

  /// Computes a value again here, for value numbering to share. The original might never have been used, so the copy
  /// makes none of its promises.
  Value repeat(Value value) {
    const bool is_available = function_.is_leaf(value) || function_.op(value) == Op::parameter;
    if (is_available || (!is_arithmetic(value) && !is_fixed(value))) return value;
    Instruction copy = function_[value];
    copy.flags &= ~flag::droppable;
    for (size_t position = 0; position < copy.inline_count; ++position)
      copy.words[position] = repeat(copy.words[position]);
    const Value made = function_.create(copy, rewriter_.location);
    rewriter_.place(made);
    return made;
  }

  void follow(Value address, const Follower& follower) {
    Value sum = rewriter_.b64(0);
    for (const auto& [monomial, coefficient] : follower.distance) {
      Value product = rewriter_.b64(1);
      for (const Value factor : monomial) {
        if (factor) product = rewriter_.binary(Op::mul, product, repeat(factor));
      }
      const bool is_negative = static_cast<int64_t>(coefficient) < 0;
      product = rewriter_.with_constant(Op::mul, product, is_negative ? -coefficient : coefficient);
      sum = rewriter_.binary(is_negative ? Op::sub : Op::add, sum, product);
    }
    rewriter_.replace(address, rewriter_.binary(Op::offset, repeat(follower.leader), sum));
  }

  Function& function_;
  std::vector<std::vector<Member>> groups_;
  absl::flat_hash_map<Polynomial, size_t> group_of_;
  absl::flat_hash_map<Value, Follower> followers_;
  Rewriter rewriter_;
};

}  // namespace

bool share_bases(Module& /*module*/, Function& function) { return BaseSharing(function).run(); }

}  // namespace heddle

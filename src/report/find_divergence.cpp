// Branches and loops on which the lanes of a warp really disagree. A bounds check, the election of one lane and a
// grid-stride loop are divergent too, but cost next to nothing, and are left out.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/cost.h"
#include "analysis/provenance.h"
#include "report/finders.h"

namespace heddle {
namespace {

/// Shorter code is predicated instead of branched around.
constexpr double least_skipped_cost = 10;
/// What a warp pays to part and to meet again.
constexpr double branch_cost = 4;

/// The nearest reason why a condition differs between lanes.
struct Cause {
  Value source;
  bool is_data = false;
};

std::string name_of_cause(const Study& study, Cause cause, const SourcePosition& from) {
  if (!cause.source) return "the thread";
  const Instruction& source = study.function[cause.source];
  const std::string place = place_from(study.position(cause.source), from);
  switch (source.op) {
    case Op::special: {
      const auto which = static_cast<Special>(source.immediate());
      return which == Special::lane ? "the lane's number"
                                    : fmt::format("the thread's index along {}", "xyz"[static_cast<size_t>(which)]);
    }
    case Op::load: return "data that is loaded at " + place;
    case Op::atomic:
    case Op::compare_exchange: return "the result of the atomic at " + place;
    case Op::shuffle: return "the shuffle at " + place;
    case Op::parameter:
      return study.homes[cause.source] == entry_block ? "an argument of the function"
                                                      : "the way by which each lane came to " + place;
    default: return "the result of the call at " + place;
  }
}

/// Whether a condition asks for NaN, infinity or exactly 1, as inlined math functions do. All lanes tend to agree.
bool tests_special_float(const Function& function, Value condition) {
  const auto is_special = [&](Value value) {
    if (function.op(value) != Op::fcmp) return false;
    const auto [left, right, unused] = function[value].words;
    const uint32_t ordered = function[value].immediate() & ~outcome::unordered;
    const bool is_equality = ordered == outcome::equal || ordered == (outcome::less | outcome::greater);
    if (left == right || ordered == 0 || ordered == (outcome::any & ~outcome::unordered)) return true;
    // The range of a double is tested on its upper half.
    if (function.op(left) == Op::fabs && function.op(function.operand(left, 0)) == Op::high_half) return true;
    const Value bound = function.is_constant(left) ? left : right;
    if (!function.is_constant(bound)) return false;
    const double magnitude = std::abs(float_value(function.bits(bound), width_of(function.type(bound))));
    return std::isinf(magnitude) || (is_equality && magnitude == 1);
  };
  const bool is_compound = info(function.op(condition)).shape == Shape::logic;
  return is_compound ? std::ranges::any_of(function.operands(condition), is_special) : is_special(condition);
}

/// What a region of code costs each time that it runs, and in a whole launch.
struct Weight {
  double size = 0;
  double total = 0;
};

class DivergenceFinder {
 public:
  DivergenceFinder(const Study& study, const Lanes& lanes, Findings& findings)
      : study_(study),
        function_(study.function),
        lanes_(lanes),
        loops_(study.divergence.loops()),
        findings_(findings),
        own_(function_.blocks.size()),
        seen_by_(function_.value_count()) {}

  void run() {
    weigh_blocks();
    IdVector<LoopId, uint8_t> is_reported(loops_.size());
    const size_t first = findings_.size();
    for (const BlockId block : function_.blocks.ids()) {
      const Terminator& end = function_.blocks[block].terminator;
      const auto is_common = [&](const Edge& edge) { return study_.frequency(edge.target) != 0; };
      if (!study_.divergence.has_divergent_branch(block) || is_inlined_built_in(end.location) ||
          study_.frequency(block) == 0 || !std::ranges::all_of(end.edges(), is_common)) {
        continue;
      }
      const LoopId loop = loops_.around(block);
      const auto stays = [&](const Edge& edge) { return !loop || loops_[loop].blocks.contains(edge.target); };
      if (std::ranges::all_of(end.edges(), stays)) {
        examine_branch(block);
      } else if (is_reported[loop] == 0 && examine_exit(block, loop)) {
        is_reported[loop] = 1;
      }
    }
    drop_tests_of_loops(first);
  }

 private:
  /// Rotating and unrolling a loop copy its test into branches, which the loop's own finding covers.
  void drop_tests_of_loops(size_t first) {
    const auto own = findings_.begin() + static_cast<ptrdiff_t>(first);
    std::vector<SourcePosition> tests;
    for (const Finding& finding : std::span(own, findings_.end())) {
      if (finding.kind == FindingKind::divergent_loop) tests.push_back(finding.position);
    }
    const auto is_copy = [&](const Finding& finding) {
      return finding.kind == FindingKind::divergent_branch && std::ranges::find(tests, finding.position) != tests.end();
    };
    findings_.erase(std::remove_if(own, findings_.end(), is_copy), findings_.end());
  }

  void weigh_blocks() {
    constexpr double access_cost = 3;
    for (const BlockId block : function_.blocks.ids()) {
      const auto is_access = [&](Value value) { return is_simple_access(function_.op(value)); };
      const double accesses = std::ranges::count_if(function_.blocks[block].body, is_access);
      const double size = block_cost(function_, block) + access_cost * accesses;
      own_[block] = {.size = size, .total = size * study_.frequency(block)};
    }
    dominated_ = own_;
    for (BlockId block(function_.blocks.size() - 1); block != entry_block; --block.index) {
      Weight& above = dominated_[study_.divergence.dominators().parent(block)];
      above.size += dominated_[block].size;
      above.total += dominated_[block].total;
    }
  }

  /// The code that only one edge of a branch leads to.
  [[nodiscard]] Weight side(BlockId branch, size_t position) const {
    const BlockId target = function_.blocks[branch].terminator.edges()[position].target;
    const auto edges = study_.predecessors[target];
    const bool is_shared = target <= branch || (edges.size() > 1 && edges[1].source < target);
    return is_shared ? Weight() : dominated_[target];
  }

  /// Whether a known condition parts the warp in earnest, and does not just cut off an end of it or a few lanes.
  static bool parts_warp(const Trial& trial, BlockId branch, bool has_two_sides) {
    constexpr int few = 4;
    const LaneMask active = trial.active(branch);
    const LaneMask taking = trial.taking(branch).value_or(0);
    const int changes = std::popcount((taking ^ taking >> 1) & active & active >> 1);
    const bool has_gaps = !std::has_single_bit(uint64_t{active} + (active & -active));
    return std::min(std::popcount(taking), std::popcount(active & ~taking)) > few &&
           (has_two_sides || has_gaps || changes > 2);
  }

  void examine_branch(BlockId branch) {
    const Weight first = side(branch, 0);
    const Weight second = side(branch, 1);
    const bool has_two_sides = std::min(first.size, second.size) > 1;
    if (first.size + second.size < least_skipped_cost || bypasses_division(function_, branch) ||
        tests_special_float(function_, function_.blocks[branch].terminator.condition)) {
      return;
    }
    if (lanes_.first.taking(branch) &&
        !(parts_warp(lanes_.first, branch, has_two_sides) && parts_warp(lanes_.second, branch, has_two_sides))) {
      return;
    }
    const Cause cause = cause_of(branch);
    if (cause.source && is_opaque(function_.op(cause.source))) return;

    Finding finding = start_finding(FindingKind::divergent_branch, branch, cause);
    const std::string effect =
        has_two_sides
            ? fmt::format("The warp then runs both sides, of about {} and {} instructions.", first.size, second.size)
            : fmt::format("Some then wait while the others run about {} instructions.", first.size + second.size);
    finding.message =
        fmt::format("This branch is divergent: lanes may disagree, because its condition depends on {}. {} {}",
                    name_of_cause(study_, cause, finding.position), effect, depths_of(branch));
    finding.advice = cause.is_data
                         ? "Group the data so that neighbouring threads take the same side, or move what both "
                           "sides share out of the branch."
                         : "Give each side to whole warps: branch on the thread's index divided by 32, or "
                           "number the threads so that those with work are neighbours.";
    finding.cost = branch_cost * study_.frequency(branch) +
                   (has_two_sides ? std::min(first.total, second.total) : (first.total + second.total) / 4);
    findings_.push_back(std::move(finding));
  }

  /// The distance of each lane from the bound that a comparison tests.
  [[nodiscard]] std::optional<std::array<int64_t, warp_size>> distances(const Trial& trial, BlockId branch) const {
    const Value test = function_.blocks[branch].terminator.condition;
    if (info(function_.op(test)).shape != Shape::compare) return {};
    const std::optional<LaneValues> left = trial.values(function_.operand(test, 0), branch);
    const std::optional<LaneValues> right = trial.values(function_.operand(test, 1), branch);
    if (!left || !right) return {};
    std::array<int64_t, warp_size> apart = {};
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      apart[lane] = sign_extend((*left)[lane] - (*right)[lane], width_of(function_.type(function_.operand(test, 0))));
    }
    return apart;
  }

  /// Whether the lanes' counts of iterations, which are known, differ by more than one.
  [[nodiscard]] bool counts_differ(BlockId exit) const {
    const auto now = distances(lanes_.first, exit);
    const auto next = distances(lanes_.later, exit);
    if (!now || !next) return false;
    const auto [least, most] = std::ranges::minmax(*now);
    const double step = std::abs(static_cast<double>((*next)[0]) - static_cast<double>((*now)[0]));
    // Unrolling leaves a loop for the remainder, whose count wraps round between lanes.
    constexpr double longest_remainder = 3;
    return step != 0 && static_cast<double>(most) - static_cast<double>(least) > longest_remainder * step;
  }

  bool examine_exit(BlockId exit, LoopId loop) {
    if (lanes_.first.taking(exit) && !counts_differ(exit)) return false;
    const Cause cause = cause_of(exit);
    if (cause.source && is_opaque(function_.op(cause.source))) return false;

    Finding finding = start_finding(FindingKind::divergent_loop, exit, cause);
    finding.message = fmt::format(
        "This loop is divergent: lanes leave it at different times, because its exit depends on {}. The warp runs "
        "until its last lane is done. {}",
        name_of_cause(study_, cause, finding.position), depths_of(loops_[loop].header()));
    finding.advice = "Give neighbouring threads similar counts of iterations, or let a whole warp share each long one.";
    for (const BlockId block : loops_[loop].blocks) finding.cost += own_[block].total / 2;
    findings_.push_back(std::move(finding));
    return true;
  }

  [[nodiscard]] Finding start_finding(FindingKind kind, BlockId branch, Cause cause) const {
    Finding finding = {.kind = kind, .position = study_.branch_position(branch)};
    if (cause.source && cause.is_data) {
      finding.related.push_back({study_.position(cause.source), "the condition depends on this"});
    }
    return finding;
  }

  [[nodiscard]] std::string depths_of(BlockId block) const {
    const BlockDepth& depth = study_.depths[block];
    return fmt::format("Its loop depth is {}, its divergent depth {} and its uniform depth {}.", depth.loops,
                       depth.divergent, depth.uniform);
  }

  /// Searches back from a branch's condition, breadth first. Data comes before a thread's index, which says less.
  Cause cause_of(BlockId branch) {
    constexpr size_t search_limit = 256;
    Cause cause;
    ValueList pending;
    const auto visit = [&](Value value) {
      if (std::exchange(seen_by_[value], branch) == branch || !study_.divergence.is_divergent(value, branch)) return;
      pending.push_back(function_.op(value) == Op::result ? function_.operand(value, 0) : value);
    };
    visit(function_.blocks[branch].terminator.condition);
    for (size_t next = 0; next < std::min(pending.size(), search_limit); ++next) {
      const Value value = pending[next];
      const Op op = function_.op(value);
      if (op == Op::special) {
        if (!cause.source || function_.op(cause.source) != Op::special) cause = {.source = value};
      } else if (op == Op::parameter) {
        if (!cause.source) cause = {.source = value, .is_data = true};
        visit_arguments(value, visit);
      } else if (has(op, trait::movable)) {
        std::ranges::for_each(function_.operands(value), visit);
      } else if (!lanes_.first.values(value, study_.homes[value])) {
        return {.source = value, .is_data = true};
      }
    }
    return cause;
  }

  /// And the condition that chooses between them.
  void visit_arguments(Value parameter, const auto& visit) const {
    const BlockId home = study_.homes[parameter];
    const ValueList& parameters = function_.blocks[home].parameters;
    const size_t position = std::ranges::find(parameters, parameter) - parameters.begin();
    for (const EdgeId edge : study_.predecessors[home]) visit(edge_at(function_, edge).arguments[position]);
    const BlockId decider = study_.divergence.dominators().parent(home);
    if (decider && !loops_.is_header(home) && study_.divergence.has_divergent_branch(decider)) {
      visit(function_.blocks[decider].terminator.condition);
    }
  }

  const Study& study_;
  const Function& function_;
  const Lanes& lanes_;
  const Loops& loops_;
  Findings& findings_;
  IdVector<BlockId, Weight> own_;
  IdVector<BlockId, Weight> dominated_;  ///< Of each block and all that it dominates.
  IdVector<Value, BlockId> seen_by_;
};

}  // namespace

void find_divergence(const Study& study, const Lanes& lanes, Findings& findings) {
  DivergenceFinder(study, lanes, findings).run();
}

}  // namespace heddle

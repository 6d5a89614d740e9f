// The order of the passes, and the reason for each place in it.
//
// Functions go through them in parallel. A pass that reaches beyond its function says so with `alone_if`: see `Pass`.
#include "transform/pipeline.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "transform/call_chains.h"
#include "transform/call_graph.h"
#include "transform/parameter_spaces.h"
#include "transform/pass_runner.h"
#include "transform/passes.h"

namespace heddle {
namespace {

/// Skipped when nothing has changed since it last ran.
constexpr Pass tidy{"simplify", simplify, 1};

bool can_expose_parameters(const Chip* chip) { return chip != nullptr && (chip->is_amd() || chip->generation >= 70); }
bool is_amd(const Chip* chip) { return chip != nullptr && chip->is_amd(); }

// Each function goes through these before its callers do, so that it is optimised once however often it is inlined.
constexpr auto preparation = std::to_array<Pass>({
    {"inline", inline_calls, 1},
    {"expand-small-copies", expand_small_copies, 1},
});

// Repeated while they feed each other: promotion reveals trip counts, and unrolling makes offsets constant.
constexpr auto rounds = std::to_array<Pass>({
    {"promote", promote_slots, 1},
    tidy,
    {"address-spaces", infer_address_spaces, 1},
    {"direct-calls", resolve_indirect_calls, 1},
    {"thread-jumps", thread_jumps, 1},
    {"if-convert", convert_ifs, 1},
    tidy,
    {.name = "constant-tables", .run = extract_constant_tables, .level = 1, .alone_if = has_constant_tables},
    {"dead-loops", remove_dead_loops, 1},
    {"unroll", unroll_loops, 2},
    tidy,
});
constexpr int round_limit = 8;

// For a function that turns out not to be inlined, before its callers are optimised.
constexpr auto calling = std::to_array<Pass>({
    {.name = "by-reference", .run = pass_by_reference, .level = 1, .alone_if = keeps_argument_in_memory},
});

constexpr Pass lend{.name = "lend-arguments",
                    .run = lend_arguments,
                    .level = 1,
                    .alone_if = can_lend_arguments,
                    .suits = can_expose_parameters};

// For the functions that are left after inlining, callers first. It changes their callers too, so it runs alone.
constexpr auto specialisation = std::to_array<Pass>({{"parameter-spaces", nullptr, 1}});

// For what is still in local memory after that.
constexpr auto freeing = std::to_array<Pass>({
    lend,
    // Again, for copies of those copies.
    tidy,
    lend,
    // Only now is it certain that unrolling will not make the indices constant.
    {"select-elements", select_elements, 1},
});

// These leave nothing for the rounds to do, and they reveal trees.
constexpr auto choosing = std::to_array<Pass>({
    {"merge-arms", merge_arms, 1},
    {"factor-selects", factor_selects, 1},
});
constexpr auto tabulation = std::to_array<Pass>({
    {.name = "decision-trees", .run = tabulate_decision_trees, .level = 1, .alone_if = has_decision_trees},
});

// Last, for the same functions.
constexpr auto finishing = std::to_array<Pass>({
    // Before anything is moved to an earlier place.
    {"settle", settle_async_results, 0},
    // Large copies have had their chance to become constant tables.
    {"expand-copies", expand_copies, 0},
    // Before the accesses are split, which needs to know all their alignment.
    {"align-slots", align_slots, 1},
    {"invariant-loads", mark_invariant_loads, 1},
    {"power-divisors", divide_by_powers, 1},
    {"flatten-ladders", flatten_ladders, 1},
    {"small-tables", read_small_tables_from_immediates, 1},
    // Before 64-bit rotates are split.
    {"reversals", recognise_reversals, 1},
    // Before the carries of its rows are found one by one.
    {"long-products", rebuild_long_products, 1},
    {"carries", recognise_carries, 1},
    {"share-bases", share_bases, 1},
    // While the test at the top of a loop still shows that its counter does not wrap.
    {"divide-in-loops", reduce_divisions_in_loops, 2},
    {"rotate-loops", rotate_loops, 2},
    tidy,
    {"narrow-counters", narrow_counters, 2},
    tidy,
    {"reduce-strength", reduce_strength, 2},
    // Memory is optimised in the pieces that the hardware will access.
    {"legalise-accesses", legalise_accesses, 0},
    {"legalise-arithmetic", legalise_arithmetic, 0},
    {"forward", forward_memory, 1},
    // After rotation and forwarding, which leave the bound outside the loop.
    {"unroll-counted", unroll_counted_loops, 3},
    {"unroll-by-factor", unroll_loops_by_factor, 3},
    tidy,
    // Again, for addresses that were themselves loaded.
    {"forward", forward_memory, 1},
    {"dead-stores", remove_dead_stores, 1},
    // After forwarding, which shows that a quotient and a remainder have the same operands.
    {"divide", reduce_divisions, 1},
    tidy,
    {"hoist", hoist_invariants, 1},
    // Again, for divisors that are loaded.
    {"divide-in-loops", reduce_divisions_in_loops, 2},
    {"if-convert-divergent", convert_divergent_ifs, 1},
    // After hoisting and if-conversion, which could not move its branches.
    {"bypass-division", bypass_wide_division, 1},
    {"permutes", recognise_permutes, 1},
    {"merge-accesses", merge_accesses, 1},
    {"thread-jumps", thread_jumps, 1},
    tidy,
    // Simplification may have found more 64-bit rotates.
    {"legalise-arithmetic", legalise_arithmetic, 0},
    {"share-slots", share_slots, 1},
    {"sink", sink_instructions, 1},
    // ptxas would merge the copies again, and has its own way of doing this.
    {.name = "recompute", .run = recompute_values, .level = 2, .suits = is_amd},
    {"order-carries", order_carries, 1},
    {"remove-freezes", remove_freezes, 0},
});

void decide_inlining(Function& function, uint32_t calls) {
  const bool is_undecided = function.signature.inlining == Inlining::by_cost && !function.blocks.empty() && calls != 0;
  if (is_undecided && is_worth_inlining(function, calls)) function.signature.inlining = Inlining::always;
}

/// Returns false if some inlining has been put off.
bool optimise_and_inline(Module& module, const PipelineOptions& options, const std::vector<FunctionId>& order,
                         uint64_t most_repeats) {
  PassRunner runner(module, options);
  const auto calls = count_calls(module, order);
  CallChains chains(module, most_repeats);
  for (const Wave& wave : in_waves(module, order)) {
    for (const FunctionId id : wave) chains.before_inlining_into(id);
    runner.run(preparation, wave);
    runner.repeat(rounds, wave, round_limit);
    // Indirect calls may have become direct ones.
    if (!module.prototypes.empty()) runner.repeat(rounds, runner.run(preparation, wave), round_limit);
    for (const FunctionId id : wave) decide_inlining(module.functions[id], calls[id]);
    runner.repeat(rounds, runner.run(calling, wave), round_limit);
    for (const FunctionId id : wave) chains.cut_if_long(id, calls[id]);
  }
  return !chains.mend_cuts();
}

void finish(Module& module, const PipelineOptions& options) {
  PassRunner runner(module, options);
  const std::vector<Wave> waves = in_waves(module, callees_first(module));
  ParameterSpaces spaces(module);
  for (const Wave& wave : waves | std::views::reverse) {
    runner.repeat(rounds, runner.run_alone(specialisation[0], wave, [&](FunctionId id) { return spaces.infer(id); }),
                  round_limit);
    runner.repeat(rounds, runner.run(freeing, wave), round_limit);
    for (const FunctionId id : wave) spaces.note_change(id);
  }
  for (const Wave& wave : waves) {
    runner.run(choosing, wave);
    runner.repeat(rounds, runner.run(tabulation, wave), round_limit);
    runner.run(finishing, wave);
  }
}

}  // namespace

std::vector<PassDescription> describe_passes() {
  std::vector<PassDescription> descriptions;
  for (const std::span<const Pass> stage : std::array<std::span<const Pass>, 8>{
           preparation, rounds, calling, specialisation, freeing, choosing, tabulation, finishing}) {
    for (const Pass& pass : stage) {
      if (std::ranges::find(descriptions, pass.name, &PassDescription::name) != descriptions.end()) continue;
      descriptions.push_back({.name = pass.name, .is_required = pass.level == 0});
    }
  }
  return descriptions;
}

void run_pipeline(Module& module, const PipelineOptions& options) {
  std::vector<FunctionId> order = callees_first(module);
  mark_recursion(module, order);
  resolve_carry_flag(module, order);
  uint64_t most_repeats = CallChains::repeats_at_first;
  while (!optimise_and_inline(module, options, order, most_repeats)) {
    most_repeats = CallChains::repeats_when_joining;
    remove_unused_functions(module);
    order = callees_first(module);
  }
  remove_unused_functions(module);
  finish(module, options);
  remove_unused_objects(module);
}

}  // namespace heddle

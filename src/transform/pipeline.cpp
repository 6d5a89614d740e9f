// The order of the passes, and the reason for each place in it.
//
// Functions go through them in parallel. A pass that reaches beyond its function says so with `alone_if`: see `Pass`.
#include "transform/pipeline.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "transform/call_graph.h"
#include "transform/parameter_spaces.h"
#include "transform/pass_runner.h"
#include "transform/passes.h"

namespace heddle {
namespace {

/// Skipped when nothing has changed since it last ran.
constexpr Pass tidy{"simplify", simplify, 1};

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

// For the functions that are left after inlining, callers first. It changes their callers too, so it runs alone.
constexpr auto specialisation = std::to_array<Pass>({{"parameter-spaces", nullptr, 1}});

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
    {"rotate-loops", rotate_loops, 2},
    tidy,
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
    {"remove-freezes", remove_freezes, 0},
});

void decide_inlining(Function& function, uint32_t calls) {
  const bool is_undecided = function.signature.inlining == Inlining::by_cost && !function.blocks.empty() && calls != 0;
  if (is_undecided && is_worth_inlining(function, calls)) function.signature.inlining = Inlining::always;
}

void optimise_and_inline(Module& module, const PipelineOptions& options) {
  PassRunner runner(module, options);
  const std::vector<FunctionId> order = callees_first(module);
  mark_recursion(module, order);
  resolve_carry_flag(module, order);
  const auto calls = count_calls(module, order);
  for (const Wave& wave : in_waves(module, order)) {
    runner.run(preparation, wave);
    runner.repeat(rounds, wave, round_limit);
    // Indirect calls may have become direct ones.
    if (!module.prototypes.empty()) runner.repeat(rounds, runner.run(preparation, wave), round_limit);
    for (const FunctionId id : wave) decide_inlining(module.functions[id], calls[id]);
  }
}

void finish(Module& module, const PipelineOptions& options) {
  PassRunner runner(module, options);
  const std::vector<Wave> waves = in_waves(module, callees_first(module));
  ParameterSpaces spaces(module);
  for (const Wave& wave : waves | std::views::reverse) {
    const Wave changed = runner.run_alone(specialisation[0], wave, [&](FunctionId id) { return spaces.infer(id); });
    runner.repeat(rounds, changed, round_limit);
    for (const FunctionId id : changed) spaces.note_change(id);
  }
  for (const Wave& wave : waves) runner.run(finishing, wave);
}

}  // namespace

std::vector<PassDescription> describe_passes() {
  std::vector<PassDescription> descriptions;
  for (const std::span<const Pass> stage :
       std::array<std::span<const Pass>, 4>{preparation, rounds, specialisation, finishing}) {
    for (const Pass& pass : stage) {
      if (std::ranges::find(descriptions, pass.name, &PassDescription::name) != descriptions.end()) continue;
      descriptions.push_back({.name = pass.name, .is_required = pass.level == 0});
    }
  }
  return descriptions;
}

void run_pipeline(Module& module, const PipelineOptions& options) {
  optimise_and_inline(module, options);
  remove_unused_functions(module);
  finish(module, options);
  remove_unused_objects(module);
}

}  // namespace heddle

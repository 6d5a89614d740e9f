// Every pass. Each takes and leaves a function in normal form, and returns whether it changed it.
#pragma once

#include "ir/module.h"

namespace heddle {

// Optimisations. Most leave tidying up to `simplify`.
bool simplify(Module& module, Function& function);
bool inline_calls(Module& module, Function& function);
bool resolve_indirect_calls(Module& module, Function& function);
bool expand_small_copies(Module& module, Function& function);
bool promote_slots(Module& module, Function& function);
bool extract_constant_tables(Module& module, Function& function);
bool infer_address_spaces(Module& module, Function& function);
bool thread_jumps(Module& module, Function& function);
bool convert_ifs(Module& module, Function& function);
bool convert_divergent_ifs(Module& module, Function& function);
bool unroll_loops(Module& module, Function& function);
bool divide_by_powers(Module& module, Function& function);
bool unroll_counted_loops(Module& module, Function& function);
bool unroll_loops_by_factor(Module& module, Function& function);
bool rotate_loops(Module& module, Function& function);
bool remove_dead_loops(Module& module, Function& function);
bool hoist_invariants(Module& module, Function& function);
bool forward_memory(Module& module, Function& function);
bool remove_dead_stores(Module& module, Function& function);
bool mark_invariant_loads(Module& module, Function& function);
bool recognise_permutes(Module& module, Function& function);
bool reduce_divisions(Module& module, Function& function);
bool bypass_wide_division(Module& module, Function& function);
bool reduce_divisions_in_loops(Module& module, Function& function);
bool select_elements(Module& module, Function& function);
bool factor_selects(Module& module, Function& function);
bool flatten_ladders(Module& module, Function& function);
bool merge_arms(Module& module, Function& function);
bool tabulate_decision_trees(Module& module, Function& function);
bool read_small_tables_from_immediates(Module& module, Function& function);
bool pass_by_reference(Module& module, Function& function);
bool lend_arguments(Module& module, Function& function);
bool recognise_reversals(Module& module, Function& function);
bool recognise_carries(Module& module, Function& function);
bool rebuild_long_products(Module& module, Function& function);
bool order_carries(Module& module, Function& function);
bool share_bases(Module& module, Function& function);
bool reduce_strength(Module& module, Function& function);
bool narrow_counters(Module& module, Function& function);
bool align_slots(Module& module, Function& function);
bool merge_accesses(Module& module, Function& function);
bool share_slots(Module& module, Function& function);
bool recompute_values(Module& module, Function& function);
bool sink_instructions(Module& module, Function& function);

// Whether the passes that run alone have work. These change nothing.
bool has_decision_trees(Module& module, Function& function);
bool keeps_argument_in_memory(Module& module, Function& function);
bool can_lend_arguments(Module& module, Function& function);
bool has_constant_tables(Module& module, Function& function);

/// The inliner's cost model, for a function that has been optimised and has that many calls.
bool is_worth_inlining(const Function& function, uint32_t calls);

// Legalisation: see `run_pipeline`.
/// Comes first, and takes the functions in the order of `callees_first`.
void resolve_carry_flag(Module& module, const std::vector<FunctionId>& order);
bool settle_async_results(Module& module, Function& function);
bool expand_copies(Module& module, Function& function);
bool legalise_accesses(Module& module, Function& function);
bool legalise_arithmetic(Module& module, Function& function);
bool remove_freezes(Module& module, Function& function);

}  // namespace heddle

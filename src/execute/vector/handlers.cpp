// The vector steps that move lanes through the code, and the table of all the handlers of one instruction set.

#include "execute/vector/arithmetic.h"
#include "execute/vector/memory.h"
#include "execute/vector/uniform.h"

namespace heddle::execute {
namespace {

HWY_INLINE const VectorStep* entry_for(const Step* step, const Warp& warp) {
  const VectorCode& code = warp.code.vectors;
  return &code.steps[code.entries[warp.position_of(step)]];
}

const Step* run(const Step* first, Warp& warp) {
  const VectorStep* const step = entry_for(first, warp);
  const Row<uint32_t> result = row_of(uint32_t{0});
  return handler_of(step)(step, warp.storage.registers.data(), warp, HEDDLE_PARTS(HEDDLE_RESULT));
}

HWY_NOINLINE const Step* delegate(HEDDLE_STEP_PARAMETERS) {
  clear_vector_registers();
  const Step* const ordinary = warp.step_at(step->origin);
  const Step* const next = ordinary->run(ordinary, warp);
  if (next == nullptr || !warp.is_in_step) return next;
  const Row<uint32_t> result = row_of(uint32_t{0});
  if (next == ordinary + 1) HEDDLE_GO(step + 1, HEDDLE_RESULT);
  const VectorStep* const entry = entry_for(next, warp);
  HEDDLE_GO(entry, HEDDLE_RESULT);
}

/// Whether the active lanes would still be the earliest at the target that an operand names.
HWY_INLINE bool stays_earliest(const VectorStep* step, unsigned operand, const Warp& warp) {
  return !warp.can_run() || warp.is_earliest(warp.step_at(warp.step_at(step->origin)->operands[operand]));
}

/// Counts the step's instructions, and returns the target that an operand names.
HWY_INLINE const VectorStep* leave(const VectorStep* step, unsigned operand, const Warp& warp) {
  warp.grid.count(step->immediate, warp.active);
  return step + static_cast<int32_t>(step->operands[operand]);
}

const Step* jump(HEDDLE_STEP_PARAMETERS) {
  if (!stays_earliest(step, 1, warp)) HEDDLE_LEAVE_TO(delegate);
  const VectorStep* const next = leave(step, 1, warp);
  HEDDLE_GO(next, HEDDLE_PREVIOUS);
}

const Step* jump_back(HEDDLE_STEP_PARAMETERS) {
  const Grid& grid = warp.grid;
  if (warp.turn_left <= 1 || grid.watch.is_due(grid.statistics.warp_instructions + step->immediate)) [[unlikely]] {
    HEDDLE_LEAVE_TO(delegate);
  }
  --warp.turn_left;
  const VectorStep* const next = leave(step, 1, warp);
  HEDDLE_GO(next, HEDDLE_PREVIOUS);
}

const Step* branch(HEDDLE_STEP_PARAMETERS) {
  const LaneMask taken = *at<LaneMask>(file, step->operands[0]) & warp.active;
  // Each way has its own jump, so that the host predicts the target and does not wait for the condition.
  if (taken == warp.active && stays_earliest(step, 1, warp)) {
    const VectorStep* const next = leave(step, 1, warp);
    HEDDLE_GO(next, HEDDLE_PREVIOUS);
  }
  if (taken != 0 || !stays_earliest(step, 2, warp)) HEDDLE_LEAVE_TO(delegate);
  const VectorStep* const next = leave(step, 2, warp);
  HEDDLE_GO(next, HEDDLE_PREVIOUS);
}

}  // namespace

constexpr VectorHandlers HEDDLE_HANDLERS = {
    .run = run,
    .lanewise = find_lanewise,
    .uniform = find_uniform,
    .spread = [](Bank bank) { return erased(bank == Bank::wide ? spread<uint64_t> : spread<uint32_t>); },
    .delegate = [] { return erased(delegate); },
    .jump = [](bool is_back) { return erased(is_back ? jump_back : jump); },
    .branch = [] { return erased(branch); },
    .survey = [] { return erased(make_survey); },
    .load_word = find_load_word,
    .load = find_load,
    .store = find_store,
    .track = [] { return erased(track_if_needed); },
};

}  // namespace heddle::execute

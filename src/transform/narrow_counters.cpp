// Counts in 32 bits where a loop's 64-bit counter starts small, and goes round again only while it is below a small
// bound.
#include <algorithm>

#include "analysis/ranges.h"
#include "transform/loop_editor.h"
#include "transform/passes.h"
#include "transform/rewrite.h"

namespace heddle {
namespace {

class CounterNarrowing {
 public:
  CounterNarrowing(const Module& module, Function& function)
      : module_(module), function_(function), editor_(function), replacements_(function) {}

  bool run() {
    for (const LoopId loop : editor_.loops().ids()) {
      for (const Value parameter : ValueList(function_.blocks[editor_.loops()[loop].header()].parameters)) {
        const auto counter = function_.type(parameter) == Type::b64 ? editor_.counter(loop, parameter) : std::nullopt;
        const auto largest = counter ? largest_next(loop, *counter) : std::nullopt;
        if (largest && *largest <= UINT32_MAX) narrow(loop, parameter, *counter, *largest <= INT32_MAX);
      }
    }
    replacements_.apply(function_);
    return !replacements_.empty();
  }

 private:
  /// The most that the counter can be after its step, if it is never negative.
  std::optional<int64_t> largest_next(LoopId loop, const Counter& counter) {
    const EdgeId back = editor_.edges_into(loop)[1];
    const Terminator& latch = function_.blocks[back.source].terminator;
    if (latch.kind != Exit::branch || back.position != 0) return {};
    const Instruction test = function_[latch.condition];
    if ((test.op != Op::lt_u && test.op != Op::lt_s) || test.words[0] != counter.next) return {};
    if (facts_.empty()) facts_ = compute_ranges(module_, function_);
    const Facts& initial = facts_[counter.initial];
    const Facts& step = facts_[counter.step];
    const Facts& bound = facts_[test.words[1]];
    if (initial.low < 0 || step.low < 0 || (test.op == Op::lt_u && bound.low < 0) ||
        std::max({initial.high, step.high, bound.high}) > UINT32_MAX)
      return {};
    return std::max(initial.high, std::max<int64_t>(bound.high, 1) - 1) + step.high;
  }

  void narrow(LoopId loop, Value parameter, const Counter& counter, bool is_signed) {
    Builder before = editor_.before(loop);
    const Value step = before.resize(editor_.on_entry(loop, counter.step), Type::b32);
    const Value narrow = editor_.add_carried(loop, before.resize(counter.initial, Type::b32));
    // Both values are made at the top of the loop, where they reach all their uses.
    Builder header(function_, editor_.loops()[loop].header());
    header.location = function_.location(counter.next);
    const ValueList body = std::exchange(function_.blocks[header.block].body, {});
    const Value next =
        header.binary(Op::add, narrow, step, flag::no_unsigned_wrap | (is_signed ? flag::no_signed_wrap : 0));
    replacements_.add(parameter, header.resize(narrow, Type::b64, is_signed));
    replacements_.add(counter.next, header.resize(next, Type::b64, is_signed));
    for (const Value value : body) header.place(value);
    editor_.carry(loop, next);
  }

  const Module& module_;
  Function& function_;
  LoopEditor editor_;
  FactTable facts_;
  Replacements replacements_;
};

}  // namespace

bool narrow_counters(Module& module, Function& function) {
  const Loops loops(function);
  const auto is_wide = [&](Value parameter) { return function.type(parameter) == Type::b64; };
  for (const LoopId loop : loops.ids()) {
    if (std::ranges::any_of(function.blocks[loops[loop].header()].parameters, is_wide))
      return CounterNarrowing(module, function).run();
  }
  return false;
}

}  // namespace heddle

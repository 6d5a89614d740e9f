// Runs tables of passes on many functions at once.
//
// The steps, and their order, depend on the module alone; threads only share out the functions of one step. So the
// result is the same for any number of threads.
#pragma once

#include <span>
#include <string_view>

#include "transform/call_graph.h"
#include "transform/pipeline.h"

namespace heddle {

/// Unless it has `alone_if`, a pass changes only its own function. It may read the module's variables, prototypes and
/// opaques, and the functions that its function calls.
struct Pass {
  std::string_view name;
  bool (*run)(Module&, Function&);
  int level;  ///< The lowest at which it runs; at 0 it is required.
  /// For a pass that reads or changes any more of the module: whether it has anything to do. Where it has, it runs
  /// while nothing else does. The question itself keeps to the rule above.
  bool (*alone_if)(Module&, Function&) = nullptr;
  /// For a pass that is only legal, or only pays, on some chips. It is given null if the chip is not known.
  bool (*suits)(const Chip*) = nullptr;
};

class PassRunner {
 public:
  PassRunner(Module& module, const PipelineOptions& options)
      : module_(module), options_(options), states_(module.functions.size()) {}

  /// Returns the functions that any pass but `simplify` changed.
  Wave run(std::span<const Pass> passes, const Wave& wave);
  /// The same for a pass that has state, on one function at a time. `action` takes the place of `pass.run`.
  Wave run_alone(const Pass& pass, const Wave& wave, const std::function<bool(FunctionId)>& action);
  /// Runs the passes on each function until they no longer change it, but at most `limit` times.
  void repeat(std::span<const Pass> passes, Wave wave, int limit);

 private:
  struct State {
    bool is_tidy = false;  ///< Nothing has changed since `simplify` ran, so it is skipped.
    bool is_changed = false;
    bool is_waiting = false;  ///< For the next pass, which runs alone.
  };

  void run_together(std::span<const Pass> passes, const Pass* next, const Wave& wave);
  [[nodiscard]] bool applies(const Pass& pass, FunctionId id) const;
  void run(const Pass& pass, FunctionId id);
  void run(const Pass& pass, FunctionId id, const std::function<bool(FunctionId)>& action);
  Wave take_changed(const Wave& wave);

  Module& module_;
  const PipelineOptions& options_;
  IdVector<FunctionId, State> states_;
};

}  // namespace heddle

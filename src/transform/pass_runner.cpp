#include "transform/pass_runner.h"

#include <algorithm>
#include <chrono>

#include "support/parallel.h"
#include "transform/passes.h"

namespace heddle {

Wave PassRunner::run(std::span<const Pass> passes, const Wave& wave) {
  for (auto first = passes.begin(); first != passes.end();) {
    const auto last = std::find_if(first, passes.end(), [](const Pass& pass) { return pass.alone_if != nullptr; });
    run_together({first, last}, last == passes.end() ? nullptr : &*last, wave);
    if (last == passes.end()) break;
    for (const FunctionId id : wave) {
      if (states_[id].is_waiting) run(*last, id);
    }
    first = last + 1;
  }
  return take_changed(wave);
}

Wave PassRunner::run_alone(const Pass& pass, const Wave& wave, const std::function<bool(FunctionId)>& action) {
  for (const FunctionId id : wave) {
    if (applies(pass, id)) run(pass, id, action);
  }
  return take_changed(wave);
}

Wave PassRunner::take_changed(const Wave& wave) {
  Wave changed;
  for (const FunctionId id : wave) {
    if (std::exchange(states_[id].is_changed, false)) changed.push_back(id);
  }
  return changed;
}

void PassRunner::repeat(std::span<const Pass> passes, Wave wave, int limit) {
  for (int round = 0; round < limit && !wave.empty(); ++round) wave = run(passes, wave);
}

void PassRunner::run_together(std::span<const Pass> passes, const Pass* next, const Wave& wave) {
  std::vector<size_t> sizes;
  sizes.reserve(wave.size());
  for (const FunctionId id : wave) sizes.push_back(module_.functions[id].value_count());
  // Whoever watches the passes prints, and reads the whole module.
  run_in_parallel(options_.after_pass ? 1 : options_.jobs, sizes, [&](size_t index) {
    const FunctionId id = wave[index];
    for (const Pass& pass : passes) {
      if (applies(pass, id)) run(pass, id);
    }
    states_[id].is_waiting = next != nullptr && applies(*next, id) && next->alone_if(module_, module_.functions[id]);
  });
}

bool PassRunner::applies(const Pass& pass, FunctionId id) const {
  if (module_.functions[id].blocks.empty() || (pass.run == simplify && states_[id].is_tidy)) return false;
  if (pass.suits != nullptr && !pass.suits(options_.chip)) return false;
  return pass.level == 0 ||
         (pass.level <= options_.level && std::ranges::find(options_.disabled, pass.name) == options_.disabled.end());
}

void PassRunner::run(const Pass& pass, FunctionId id) {
  run(pass, id, [&](FunctionId chosen) { return pass.run(module_, module_.functions[chosen]); });
}

void PassRunner::run(const Pass& pass, FunctionId id, const std::function<bool(FunctionId)>& action) {
  using Clock = std::chrono::steady_clock;
  const Function& function = module_.functions[id];
  const Clock::time_point start = options_.after_pass ? Clock::now() : Clock::time_point();
  if (action(id)) {
    states_[id].is_tidy = pass.run == simplify;
    states_[id].is_changed |= pass.run != simplify;
  }
  if (options_.after_pass)
    options_.after_pass(pass.name, module_, function, std::chrono::duration<double>(Clock::now() - start).count());
}

}  // namespace heddle

// What the functions of one kernel share while they are decoded.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>
#include <vector>

#include "execute/code.h"
#include "execute/registers.h"
#include "execute/vector_builder.h"

namespace heddle::execute {

struct Reached {
  FunctionId function;
  bool may_recur = false;  ///< It is on a cycle of calls, or leads to one.
};

/// The defined functions that a kernel may call, and the kernel: each after all that it calls, except along a cycle.
std::vector<Reached> reached_from(const Module& module, FunctionId kernel);

struct CodeBuilder {
  const Module& module;
  const IdVector<VariableId, uint64_t>& variables;
  Code code;
  bool is_for_sanitizer;
  Origin origin;  ///< Of the steps that are emitted next.
  RegisterFile file;
  /// By bank: where a cycle of moves keeps one value.
  std::array<Register, 3> spare = {file.add(Bank::mask), file.add(Bank::narrow), file.add(Bank::wide)};
  std::array<Register, 3> uniform_spare = {file.add(Bank::mask, Keeping::uniform),
                                           file.add(Bank::narrow, Keeping::uniform),
                                           file.add(Bank::wide, Keeping::uniform)};
  absl::flat_hash_map<std::pair<Bank, uint64_t>, Register> constants;
  absl::flat_hash_map<Register, uint64_t> constant_bits;
  std::array<std::vector<Register>, 3> transit;  ///< By bank.
  /// What the ports of opaque instructions load and store. They are apart so that the sanitizer never sees the one as
  /// a copy of the other.
  std::array<std::vector<Register>, 2> port_values;
  Register port_address = file.add(Bank::wide);
  VectorBuilder vectors{*this};

  /// Returns the step's index.
  uint32_t emit(const Step& step);
  /// Gives the step no vector step.
  void emit_ordinary(const Step& step);
  /// Gives a load, a store or an atomic, whose form is complete, its handler and its site.
  void complete_access(Step& step, const Access& access, std::span<const Register> values);

  Register constant(Bank bank, uint64_t bits);
  Register undefined(Type type);
  Register special(uint32_t which);
  /// Where an argument or a result is on its way between two functions.
  Register in_transit(Bank bank, size_t position);
};

}  // namespace heddle::execute

// What every search for findings needs to know of a function: how often each block runs, and where it is in the source.
#pragma once

#include <deque>

#include "analysis/block_depths.h"
#include "analysis/divergence.h"
#include "ir/module.h"
#include "report/finding.h"

namespace heddle {

/// The first call by which a kernel reaches a function.
struct FirstCall {
  size_t caller = 0;  ///< Indexes the kernel's studies.
  Value call;         ///< Invalid for the kernel itself.
};

class Study {
 public:
  Study(const Module& whole, FunctionId studied, const Study* caller, const FirstCall& first);

  /// Whether the function lacks the lines that its caller has, as a math library's do. The user cannot change it, and
  /// all its places are that of the call.
  [[nodiscard]] bool is_built_in() const { return built_in_call_.has_value(); }
  [[nodiscard]] bool is_stub() const { return is_stub_; }

  /// Estimated executions by a warp in a launch. It is 0 on the way to a trap, and for huge arguments of `sin` and the
  /// like.
  [[nodiscard]] double frequency(BlockId block) const { return frequencies_[block]; }
  [[nodiscard]] double frequency(Value instruction) const { return frequencies_[homes[instruction]]; }

  /// The innermost place in the user's own code. What has no line takes that of the code after it.
  [[nodiscard]] SourcePosition position(Value value) const { return placed(function.location(value), homes[value]); }
  [[nodiscard]] SourcePosition branch_position(BlockId block) const;
  [[nodiscard]] SourcePosition start() const;
  /// A finding at an instruction, with the outermost call that it is inlined at.
  [[nodiscard]] Finding finding_at(FindingKind kind, Value instruction) const;

  const Module& module;
  const FunctionId id;
  const Function& function;
  const FirstCall first_call;
  const Predecessors predecessors;
  const IdVector<Value, BlockId> homes;
  const Divergence divergence;
  const IdVector<BlockId, BlockDepth> depths;
  /// Each call with each function that it may reach, as an index into the kernel's studies.
  std::vector<std::pair<Value, size_t>> callees;

 private:
  void find_frequencies(double calls);
  void find_block_locations();
  [[nodiscard]] Location outermost(Location location) const;
  [[nodiscard]] Location own_frame(Location location) const;
  [[nodiscard]] SourcePosition placed(Location location, BlockId block) const;

  IdVector<BlockId, double> frequencies_;
  IdVector<BlockId, Location> block_locations_;
  std::optional<SourcePosition> built_in_call_;
  bool is_stub_ = false;           ///< It makes one call, which is inlined, as Clang's OpenCL kernels do.
  bool has_source_lines_ = false;  ///< In another file than the input, whose own lines are then of no interest.
};

/// A kernel first, and then every function with code that it may call, each after its first caller.
using Studies = std::deque<Study>;
Studies study_kernel(const Module& module, FunctionId kernel);

/// Whether an instruction comes from an inlined built-in function, which has no lines of its own.
constexpr bool is_inlined_built_in(Location location) { return location.line == 0 && location.inlined_at != 0; }

/// The declaration that one of a function's own parameters is, or is a word of.
const Parameter& parameter_of(const Function& function, Value parameter);

/// What the source calls a variable, from its name in the IR. Empty if a compiler made the name up.
std::string source_name(std::string_view name);
std::string function_name(const Function& function);

/// `line 12` if a place is in the same file as the finding, and otherwise `file.cu:12`.
std::string place_from(const SourcePosition& place, const SourcePosition& finding);

/// Such as "1 register" or "2 registers".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace heddle

// One reason why a kernel costs what it does: where it is, its cause, and what to change.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

enum class FindingKind : uint8_t {
  // Parts of the stack. Their bytes add up to the kernel's `local_bytes`.
  constant_table,
  indexed_array,
  escaping_address,
  copied_argument,
  volatile_object,
  call_arguments,
  unpromoted_object,
  spills,
  other_stack,
  // Everything else.
  recursion,
  indexed_registers,
  register_pressure,
  divergent_branch,
  divergent_loop,
  wide_division,
  double_precision,
  generic_access,
  uncoalesced_access,
  bank_conflict,
  occupancy,
};

struct FindingDescription {
  std::string_view id;     ///< Stable: JSON and SARIF have it.
  std::string_view title;  ///< True of every finding of the kind.
};

/// In the order of `FindingKind`.
inline constexpr auto finding_descriptions = std::to_array<FindingDescription>({
    {"constant-table", "A constant table is copied to the stack"},
    {"indexed-array", "An array is on the stack because it is indexed at run time"},
    {"escaping-address", "An object is on the stack because its address escapes"},
    {"copied-argument", "A by-value argument is copied to the stack"},
    {"volatile-object", "An object is on the stack because it is volatile"},
    {"call-arguments", "The arguments of a call are passed on the stack"},
    {"unpromoted-object", "An object is on the stack although it could be in registers"},
    {"spills", "Registers are spilt to the stack"},
    {"other-stack", "Calls and alignment take stack"},
    {"recursion", "Recursion makes the size of the stack unknown"},
    {"indexed-registers", "An array in registers is indexed at run time"},
    {"register-pressure", "Many values are live at once"},
    {"divergent-branch", "The lanes of a warp take both sides of a branch"},
    {"divergent-loop", "The lanes of a warp leave a loop at different times"},
    {"wide-division", "A 64-bit division is done in software"},
    {"double-precision", "Single-precision code computes in double precision"},
    {"generic-access", "An access does not know its address space"},
    {"uncoalesced-access", "The lanes of a warp access global memory far apart"},
    {"bank-conflict", "The lanes of a warp access one bank of shared memory"},
    {"occupancy", "Few warps fit on a multiprocessor"},
});

constexpr const FindingDescription& describe(FindingKind kind) {
  return finding_descriptions[static_cast<size_t>(kind)];
}
constexpr bool is_part_of_stack(FindingKind kind) { return kind <= FindingKind::other_stack; }

/// A place in the source, or in the input itself where that has no line information.
struct SourcePosition {
  std::string file;
  uint32_t line = 0;  ///< From 1; 0 when unknown.
  uint32_t column = 0;

  friend bool operator==(const SourcePosition&, const SourcePosition&) = default;
};

/// Another place that a finding refers to: a live value, the call that it was inlined at, the source of divergence.
struct RelatedPlace {
  SourcePosition position;
  std::string message;
};

struct Finding {
  FindingKind kind = FindingKind::other_stack;
  SourcePosition position;
  std::string message;  ///< The cause, in whole sentences.
  std::string advice;   ///< What to change, the same.
  std::string object;   ///< The name of the variable, if there is one and the input has it.
  uint64_t bytes = 0;   ///< Of each thread's stack.
  /// Estimated instruction slots that a warp loses. It only ranks findings.
  double cost = 0;
  bool is_measured = false;  ///< Whether the figures in the message are measured, or else estimated.
  /// Whether Heddle's own code for the kernel is free of it. Known only of another compiler's code.
  std::optional<bool> is_removed_by_heddle;
  /// Unique in its kernel, and the same in another build that has the finding. It holds no folder and no line number.
  std::string key;
  std::vector<RelatedPlace> related;
};

}  // namespace heddle

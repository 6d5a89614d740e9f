// A faster form of a kernel's steps, for a warp that is *in step*: none of its groups has yielded or parked alone.
//
// Because the earliest group runs, the lanes of such a warp that reach a step all do so together and in the same
// iteration of every loop. That lets a uniform value be computed once, and most others be written without a mask (see
// value_plan.h). Vector steps call one another in tail position and pass the last 32-bit result along in the host's
// vector registers. They share the registers of the ordinary steps and run those for whatever is rare, every fault
// included. A warp that falls out of step goes on with the ordinary steps alone.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "execute/lanes.h"
#include "ir/evaluate.h"

namespace heddle::execute {

struct Object;
struct Step;
class Warp;

/// A byte offset into a warp's register file.
using Register = uint32_t;
inline constexpr Register no_register = UINT32_MAX;

/// What a register holds: one bit, 32 bits or 64 bits for each lane.
enum class Bank : uint8_t { mask, narrow, wide };

constexpr Bank bank_of(Type type) {
  if (type == Type::pred) return Bank::mask;
  return width_of(type) == 64 ? Bank::wide : Bank::narrow;
}

/// The type of the operand at `position`, for a pure op whose result and first operand have the given types.
constexpr Type operand_type(Op op, Type result, Type first, unsigned position) {
  const Shape shape = info(op).shape;
  if (position >= operand_count(shape)) return Type::none;
  if (position == 0) return first;
  if (shape == Shape::select) return result;
  if (is_carry_op(op) && position == 2) return Type::pred;
  return shape == Shape::shift || (shape == Shape::funnel && position == 2) ? Type::b32 : first;
}

/// The real type depends on the instruction set.
using VectorHandler = void (*)();

struct VectorStep {
  VectorHandler run = nullptr;
  Register result = no_register;
  std::array<uint32_t, 3> operands = {no_register, no_register, no_register};
  uint32_t immediate = 0;
  uint32_t origin = 0;  ///< The ordinary step that it stands for.
};

/// Where a vector step finds its second operand.
enum class Second : uint8_t { lanes, first_lane, same_as_first };
/// Which lanes of its register a result is written to. A 32-bit one is passed along in any case.
enum class Sink : uint8_t { none, all_lanes, active_lanes };

/// A pure op as a vector step does it. The operands are the op's, but that:
/// - a select's condition is the last;
/// - a shift's amount, which is in range, is the immediate, as are an `fcmp`'s outcomes;
/// - a permute has `byte_choices` for its first operand as its immediate, and for its second as its third.
struct VectorForm {
  Op op = Op::freeze;
  Bank bank = Bank::narrow;     ///< Of the first operand.
  bool takes_previous = false;  ///< The first operand is the result that was passed along.
  Second second = Second::lanes;
  bool is_swapped = false;  ///< The step's first operand is the op's second.
  Sink sink = Sink::all_lanes;
};

/// For each byte of a permute's result, the byte of one operand that it takes, or 0x80 if it takes the other's.
constexpr uint32_t byte_choices(uint32_t selector, unsigned operand) {
  uint32_t choices = 0;
  for (unsigned byte = 0; byte < 4; ++byte) {
    const uint32_t nibble = selector >> 4 * byte & 7;
    choices |= (nibble / 4 == operand ? nibble % 4 : 0x80) << 8 * byte;
  }
  return choices;
}

/// The part of some accesses' addresses that differs between lanes, summarised so that each access is checked with a
/// few scalar operations. All zeros describe a part that is 0 in every lane.
struct Survey {
  static constexpr int32_t irregular = INT32_MIN;
  static constexpr uint64_t scattered = uint64_t{1} << 62;

  Lanes<int32_t> offsets;  ///< From the lowest. Lanes that were not active copy one that was.
  uint64_t lowest;
  uint64_t span;      ///< The largest offset, or `scattered` if they do not fit.
  uint32_t set_bits;  ///< Those that any offset has.
  int32_t stride;     ///< Between neighbours within each of the host's vectors, or `irregular`.
};

/// The object that a site last accessed, as its vector step needs it.
struct Reach {
  uint64_t start = 0;       ///< The object's address, less the site's displacement.
  uint64_t places = 0;      ///< The number of offsets at which the access fits. It is 0 until the first.
  uint8_t* host = nullptr;  ///< Null for a local object.
  Object* object = nullptr;
  uint64_t address = 0;
};

/// The handlers of one instruction set.
struct VectorHandlers {
  /// Runs a warp that is in step. Returns as a `Handler` does, once its turn ends or it falls out of step.
  const Step* (*run)(const Step* step, Warp& warp);

  /// Null if there is none.
  VectorHandler (*lanewise)(const VectorForm& form);
  /// For any pure op whose operands are uniform. The form's addresses are `b64`.
  VectorHandler (*uniform)(const Form& form);
  /// Copies the first lane of `result` to the others.
  VectorHandler (*spread)(Bank bank);
  /// Runs the ordinary step.
  VectorHandler (*delegate)();

  // The operands after the first are distances in vector steps, and the immediate is the ordinary step's `extra`.
  VectorHandler (*jump)(bool is_back);
  VectorHandler (*branch)();

  /// From the first operand's lanes to a `Survey` at `result`.
  VectorHandler (*survey)();
  // The operands of these are a survey, a uniform address and a site. The immediate is the alignment less one.
  VectorHandler (*load_word)(Sink sink);  ///< For one value of 32 bits.
  VectorHandler (*load)(unsigned value_size, bool is_uniform);
  VectorHandler (*store)(unsigned value_size);
  /// Comes before an access that `is_tracked` may hold for.
  VectorHandler (*track)();
};

extern const VectorHandlers avx2_handlers;
extern const VectorHandlers sse4_handlers;

struct VectorCode {
  const VectorHandlers* handlers = nullptr;  ///< Null if there is no vector code.
  std::vector<VectorStep> steps;
  std::vector<uint32_t> entries;  ///< By ordinary step: the vector step that goes on from there.
  std::vector<std::pair<Register, Bank>> uniform_registers;
};

// What the handlers of every instruction set share, in vector_support.cpp.

/// Evaluates the ordinary step's form once.
void evaluate_uniform(const VectorStep* step, const Warp& warp);
/// Does an access that its `Reach` does not cover by the ordinary steps, and updates the reach.
void access_slowly(const VectorStep* step, Warp& warp);
/// Tracks an access that is `offset` bytes into its reach.
void track_surveyed(const VectorStep* step, const Warp& warp, uint64_t offset);

}  // namespace heddle::execute

// Decodes the PTX instructions that the IR only passes through, each into a function that runs it.
//
// Such a function reaches memory through *ports*: ordinary load and store steps, which follow the operation's own and
// which only it runs. So its accesses are checked, sanitized and reported like any others.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "execute/code.h"
#include "execute/number_format.h"
#include "execute/warp.h"

namespace heddle::execute {

struct CodeBuilder;

/// The distance from an operation's step to one of its ports.
using Port = uint32_t;

/// Runs a port for some lanes. Each payload is what a store writes, or receives what a load reads.
void transfer(const Step* port, Warp& warp, LaneMask lanes, const Lanes<uint64_t>& addresses, Lanes<Payload>& payloads);

Lanes<uint64_t> read_lanes(const Warp& warp, Cell cell);

/// One opaque instruction, while a decoder looks at it.
class Request {
 public:
  using Run = std::function<void(const Step* step, Warp& warp)>;

  Request(CodeBuilder& builder, OpaqueId id);
  void add_input(Cell cell, std::optional<uint64_t> constant);
  void add_result(Cell cell) { results_.push_back(cell); }
  /// Emits the instruction's steps. If no decoder knows all its modifiers, the one step faults when it is reached.
  void decode();

  // For decoders, which return false if they do not know the instruction.

  [[nodiscard]] std::string_view opcode() const { return opaque_.opcode(); }
  /// These remove the first modifier that fits, and say whether there was one, or which.
  bool take(std::string_view modifier);
  std::optional<size_t> choose(std::initializer_list<std::string_view> choices);
  std::string_view take_starting(std::string_view prefix);
  /// Removes every modifier that names a format, in order.
  std::vector<NumberFormat> take_formats();
  /// Removes the modifiers that only name a state space, which the address's type says too, or advise the caches.
  void ignore_placement();
  void ignore_all() { modifiers_.clear(); }

  /// The PTX instruction's operands, each as its registers. A sink has a cell with no register.
  [[nodiscard]] size_t operand_count() const { return operands_.size(); }
  [[nodiscard]] const Cells& cells(size_t operand) const { return operands_[operand].cells; }
  [[nodiscard]] Cell cell(size_t operand) const { return cells(operand).empty() ? Cell() : cells(operand)[0]; }
  [[nodiscard]] std::string_view text(size_t operand) const { return operands_[operand].text; }
  [[nodiscard]] std::optional<uint64_t> constant(size_t operand) const { return operands_[operand].constant; }
  [[nodiscard]] bool is_address(size_t operand) const { return text(operand) == "$a"; }
  /// A register of the narrow bank, even for a literal.
  Register narrow(size_t operand);
  Register scratch();
  /// Says that the instruction reads the count of instructions, which needs all blocks on one thread.
  void note_clock();

  /// An access of 1 to 32 bytes, aligned to its size, in the space of an operand for which `is_address`.
  Port add_port(Op op, size_t address_operand, uint32_t size, Access access = {});

  // One of these ends a decoder. They return true.
  bool run(Run function);
  /// The lanes of the warp wait for each other first, as `.sync.aligned` has it.
  bool run_together(Run function);
  bool exchange(size_t mask_operand, Cell offered, decltype(Operation::exchange) function);
  bool run_step(const Step& step);
  bool run_atomic(Step step, const Access& access);
  /// Gives the first operand a value that is a function of the others' bits.
  bool compute(std::function<uint64_t(uint64_t, uint64_t, uint64_t)> function);

  [[nodiscard]] Form form() const { return {.op = Op::opaque, .immediate = id_.index}; }

 private:
  struct Operand {
    std::string_view text;
    Cells cells;
    std::optional<uint64_t> constant;
  };

  Cell real_literal(size_t input);
  bool find_operands();
  uint32_t add_operation(Operation operation);

  CodeBuilder& builder_;
  OpaqueId id_;
  const Opaque& opaque_;
  std::vector<std::string_view> modifiers_;
  Cells inputs_;
  std::vector<std::optional<uint64_t>> constants_;  ///< By input.
  Cells results_;
  std::vector<Operand> operands_;
  std::vector<Step> steps_;
  std::vector<Step> ports_;
};

// Each has a file of its own.
bool decode_memory_operation(Request& request);
bool decode_matrix_operation(Request& request);
bool decode_number_operation(Request& request);
bool decode_thread_operation(Request& request);

}  // namespace heddle::execute

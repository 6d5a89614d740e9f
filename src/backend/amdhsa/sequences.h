// The real instructions behind pseudo-instructions and far branches. The encoder and the printer both follow this.
#pragma once

#include <span>

#include "backend/amdgpu/code.h"

namespace heddle::amdgpu {

/// Something whose address is known only after layout.
struct Target {
  enum class Kind : uint8_t { block, function, variable };

  Kind kind = Kind::block;
  uint32_t index = 0;  ///< A block is one of the function that is being written.
  int32_t addend = 0;
};

class CodeWriter {
 public:
  explicit CodeWriter(const Architecture& architecture) : architecture_(architecture) {}
  CodeWriter(const CodeWriter&) = delete;
  CodeWriter& operator=(const CodeWriter&) = delete;
  virtual ~CodeWriter() = default;

  void write_block(std::span<Instruction> code);

 protected:
  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  [[nodiscard]] int32_t literal_distance(bool is_high) const;

 private:
  /// A branch goes as far as its `offset` says.
  virtual void write(const Instruction& instruction) = 0;
  virtual void write_pair(const Instruction& first, const Instruction& second) = 0;
  /// A branch or `s_call_b64`, which stands for `origin`.
  virtual void write_near(const Instruction& jump, Target target, Instruction& origin) = 0;
  /// An addition whose last operand is a literal: one half of the distance to `target` from the address that
  /// `s_getpc_b64` gave. That is `literal_distance` bytes before the literal.
  virtual void write_relative(const Instruction& addition, Target target, bool is_high) = 0;

  void write_address(Register first, Target target);
  void write_call(Instruction& call);
  void write_branch(Instruction& branch);
  void wait_for_scalar_unit();
  [[nodiscard]] Operand far_address() const { return Operand::fixed(architecture_.spare_scalars, 2); }

  const Architecture& architecture_;
};

}  // namespace heddle::amdgpu

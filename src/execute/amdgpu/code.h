// A kernel's code, decoded a block at a time as waves reach it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>

#include "execute/amdgpu/code_object.h"
#include "execute/amdgpu/step.h"

namespace heddle::emulator {

enum class InstructionKind : uint8_t {
  vector,
  scalar,
  branch,
  scalar_memory,
  global,
  shared,
  scratch,
  wait,
  hint,
  other
};

inline constexpr std::array<std::string_view, 10> kind_names = {
    "vector ALU", "scalar ALU",     "branches", "scalar memory", "global and flat memory",
    "LDS",        "scratch memory", "waits",    "hints",         "others"};

using KindCounts = std::array<uint64_t, kind_names.size()>;

/// Instructions that run one after the other, with one EXEC and one float mode.
struct CodeBlock {
  uint64_t address = 0;
  uint32_t mode = 0;
  uint64_t end = 0;
  std::vector<Step> steps;
  uint64_t instructions = 0;
  KindCounts counts = {};
  /// The block that last came next, after a branch and without one.
  std::array<CodeBlock*, 2> successors = {};
  /// Why the instruction at `end` cannot be run, if it cannot.
  std::string refusal;
  std::string refused_instruction;
};

class Code {
 public:
  Code(const CodeObject& object, const KernelImage& kernel, uint64_t image_address)
      : object_(object), kernel_(kernel), image_address_(image_address) {}

  CodeBlock& block_at(uint64_t address, uint32_t mode);

 private:
  /// Returns whether the block goes on.
  bool extend(CodeBlock& block);

  const CodeObject& object_;
  const KernelImage& kernel_;
  uint64_t image_address_;
  std::deque<Site> sites_;
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, std::unique_ptr<CodeBlock>> blocks_;
};

/// An instruction's name and its address in the code object, as `llvm-objdump -d` shows it.
std::string describe(const Site& site);

}  // namespace heddle::emulator

// What the tests of the passes share.
#pragma once

#include <algorithm>

#include "analysis/control_flow.h"
#include "support/harness.h"

namespace heddle::test {

inline constexpr uint32_t threads = 64;
inline const Launch one_block{.grid = {1}, .block = {threads}};

/// A kernel `k` with the buffers `out` and `in`, the index `t` and `x = in[t]`.
inline Kernels word_kernel(const std::string& body, const std::string& helpers = "", Settings settings = {}) {
  return opencl(
      helpers + "\nkernel void k(global uint *out, global const uint *in) {\n  uint t = get_local_id(0), x = in[t];\n" +
          body + "\n}",
      std::move(settings));
}

inline uint32_t input_word(size_t index) { return index < 8 ? index : static_cast<uint32_t>(index * 0x9e3779b9U); }

/// Checks that every thread of a `word_kernel` leaves `expected(x, t)` in `out[t]`.
template <typename Model>
void check_words(Kernels& kernels, const Model& expected) {
  kernels.check("k", one_block,
                {out(generate<uint32_t>(threads, [&](uint32_t t) { return expected(input_word(t), t); })),
                 in(generate<uint32_t>(threads, input_word))});
}

inline size_t count_ops(Kernels& kernels, Op op) { return count_ops(kernels.optimised(), op); }

inline size_t local_bytes(Kernels& kernels) {
  size_t bytes = 0;
  for (const Function& function : kernels.optimised().functions) {
    for (const Slot& slot : function.slots) bytes += slot.size;
  }
  return bytes;
}

inline const Function& kernel_of(Kernels& kernels) {
  return kernels.optimised().functions[kernels.optimised().find_function("k")];
}

inline size_t count_loops(Kernels& kernels) { return Loops(kernel_of(kernels)).size(); }

inline size_t count_ops_in_loops(Kernels& kernels, Op op) {
  const Function& function = kernel_of(kernels);
  const Loops loops(function);
  size_t count = 0;
  for (const BlockId block : function.blocks.ids()) {
    if (loops.around(block))
      count += std::ranges::count(function.blocks[block].body, op, [&](Value value) { return function.op(value); });
  }
  return count;
}

}  // namespace heddle::test

// A short way to write the PTX kernels of these tests.
#pragma once

#include <string>

#include "support/harness.h"

namespace heddle::test {

/// A kernel `k(out)` with registers %p0-7, %r0-15 and %rd0-7. The body finds the thread's index in %r0, `out` in %rd0
/// and `&out[%r0]` in %rd1, and leaves in %r1 what is then stored there. With no declarations it starts on line 10.
inline Kernels ptx_kernel(const std::string& body, const std::string& declarations = "") {
  return ptx(".version 7.8\n.target sm_90\n.address_size 64\n" + declarations + R"(
      .visible .entry k(.param .u64 out) {
      .reg .pred %p<8>; .reg .b32 %r<16>; .reg .b64 %rd<8>;
      mov.u32 %r0, %tid.x; mov.u32 %r1, 0;
      ld.param.u64 %rd0, [out]; cvta.to.global.u64 %rd0, %rd0;
      mad.wide.u32 %rd1, %r0, 4, %rd0;)" +
                 (body.starts_with('\n') ? "" : "\n") + body + R"(
      st.global.u32 [%rd1], %r1;
      ret;
      })",
             {.chips = {"sm_90"}});
}

/// Runs `k` in one block, and expects `result(thread)` from each thread.
template <typename Result>
void check_threads(Kernels kernels, uint32_t threads, const Result& result) {
  kernels.check(
      "k", {.block = {threads}},
      {out(generate<uint32_t>(threads, [&](size_t thread) { return result(static_cast<uint32_t>(thread)); }))});
}

/// The fault that `k` ends in, unoptimised and in one block.
inline std::string fault_of(Kernels kernels, uint32_t threads) {
  return kernels.fault(route::unoptimised, "k", {.block = {threads}}, {scratch<uint32_t>(threads)});
}

}  // namespace heddle::test

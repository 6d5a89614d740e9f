// Inputs that look as if a transform applied to them, but whose results it would change.
#include "transform/shapes.h"

namespace heddle::test {
namespace {

TEST(NearMisses, ADistanceBetweenAddressesMayLeadToAnotherSpace) {
  Kernels kernels = opencl(R"(
    kernel void k(global uint *out) {
      local uint near[4];
      uint i = get_local_id(0);
      near[i] = 10;
      out[4 + i] = 20;
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
      uint *a = near, *b = out + 4;
      out[i] = *(uint *)((ulong)a + (((ulong)b - (ulong)a) & -(ulong)(i & 1)));
    })",
                           {.clang_flags = {"-cl-std=CL2.0"}});
  kernels.check("k", {.block = {4}}, {out<uint32_t>({10, 20, 10, 20, 20, 20, 20, 20})});
}

TEST(NearMisses, ADistanceMayLeadOutOfAReadOnlyVariable) {
  text_ir(R"(heddle-ir

variable @t global size 4 align 4 read_only bytes "07000000"

kernel @k(o: global align 4, m: b64) exported {
b0(v0: global, v1: b64):
  v2: b64 = to_integer @t
  v3: b64 = to_integer v0
  v4: b64 = sub v3, v2
  v5: b64 = bit_and v4, v1
  v6: b64 = add v2, v5
  v7: global = to_address v6
  v8: b32 = load align 4 v7
  v11: b32 = add v8, 5
  store align 4 v0, v11
  v9: b32 = load align 4 v7
  v10: global = offset v0, 4:b64
  store align 4 v10, v9
  ret
}
)")
      .check("k", {}, {out<uint32_t>({5, 5}), int64_t{-1}});
}

TEST(NearMisses, ACopyThatMayNotHaveRunIsNotReadInPlace) {
  Kernels kernels = opencl(R"(
    kernel void k(global uint *out, constant uint *in, uint n) {
      uint copy[2], i = get_local_id(0);
      if (n > 0) copy[0] = in[0];
      if (n > 1) copy[1] = in[1];
      uint value = copy[i];
      out[i] = i < n ? value : 7;
    })");
  kernels.check("k", {.block = {2}}, {out<uint32_t>({1, 7}), in<uint32_t>({1}), 1});
}

TEST(NearMisses, AVectorOfThreeMayStraddleTwoCopies) {
  text_ir(R"(heddle-ir

kernel @k(o: global align 4, a: constant align 16, b: constant align 16) exported {
slot s0 t size 48 align 16
b0(v0: global, v1: constant, v2: constant):
  copy align 16 source_align 16 s0, v1, 24:b64
  v3: local = offset s0, 24:b64
  copy align 8 source_align 16 v3, v2, 24:b64
  v4: b32 = special thread_x
  v5: b64 = zext v4
  v6: b64 = shl v5, 4
  v7: local = offset s0, v6
  v8: b32, v9: b32, v10: b32 = load align 16 v7
  v11: b64 = shl v5, 2
  v12: global = offset v0, v11
  store align 4 v12, v10
  ret
}
)")
      .check("k", {.block = {3}},
             {out<uint32_t>({2, 100, 104}), in<uint32_t>({0, 1, 2, 3, 4, 5, 6, 7}),
              in<uint32_t>({100, 101, 102, 103, 104, 105})});
}

TEST(NearMisses, AnUnobservedByteLeavesItsNeighboursAlone) {
  text_ir(R"(heddle-ir

kernel @k(o: global align 4, n: b32, m: b32) exported {
slot s0 t size 4 align 4
b0(v0: global, v1: b32, v20: b32):
  store align 4 s0, v20
  v2: b32 = bit_and v1, 0x7fffffff
  v3: b32 = add nsw v2, 1
  v4: b32 = shr_u v3, 23
  v5: b8 = trunc v4
  store align 4 s0, v5
  v6: b32 = load align 4 s0
  store align 4 v0, v6
  store align 4 v0, 0:b8
  ret
}
)")
      .check("k", {}, {out<uint32_t>({0}), INT32_MAX, 0});
}

TEST(NearMisses, AnEmptyBlockWhoseParameterIsUsedLaterStays) {
  text_ir(R"(heddle-ir

kernel @k(o: global align 4, n: b32) exported {
b0(v0: global, v1: b32):
  v2: pred = eq v1, 0
  branch v2, b1(1), b1(2)
b1(v3: b32):
  jump b2(v3)
b2(v4: b32):
  jump b3(v4, v4)
b3(v5: b32, v6: b32):
  store align 4 v0, v3, v5, v6
  ret
}
)",
          {.disabled_passes = {"simplify"}})
      .check("k", {}, {out<uint32_t>({2, 2, 2}), 1});
}

TEST(NearMisses, ThreadingLeavesALoopOneLatch) {
  Kernels kernels = text_ir(R"(heddle-ir

kernel @k(o: global align 4, n: b32) exported {
b0(v0: global, v1: b32):
  v2: b32 = special thread_x
  v3: b64 = zext v2
  v4: b64 = shl v3, 2
  v5: global = offset v0, v4
  jump b1(0)
b1(v6: b32):
  v7: b32 = active_mask
  v20: b32 = load align 4 v5
  v21: b32 = shl v20, 4
  v22: b32 = bit_or v21, v7
  store align 4 v5, v22
  v8: b32 = add v6, 1
  v9: pred = lt_u v8, v1
  branch v9, b2, b6
b2:
  v10: pred = lt_u v2, 2
  branch v10, b3, b4
b3:
  v11: b32 = load align 4 volatile v5
  jump b5(true)
b4:
  v12: b32 = load align 4 volatile v5
  v13: pred = ne v12, 0
  jump b5(v13)
b5(v14: pred):
  branch v14, b1(v8), b6
b6:
  ret
}
)");
  kernels.check("k", {.block = {4}}, {out<uint32_t>({0xff, 0xff, 0xff, 0xff}), 2});
  const Function& function = kernel_of(kernels);
  EXPECT_EQ(predecessors_of(function)[Loops(function)[LoopId(0)].header()].size(), 2);
}

}  // namespace
}  // namespace heddle::test

// Atomics, and NVIDIA's intrinsics.
#include <fmt/format.h>

#include <cmath>

#include "support/harness.h"

namespace heddle::test {
namespace {

/// A kernel with the buffer %out, the thread's number %t and its word of the buffer %own.
Kernels with_body(std::string_view body, std::string_view declarations = "") {
  return llvm_ir(fmt::format(R"(
    {}
    define ptx_kernel void @k(ptr %out) {{
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %own = getelementptr i32, ptr %out, i32 %t
      {}
      ret void
    }})",
                             declarations, body));
}

const Launch forty_threads{.grid = {1}, .block = {40}};
const Launch one_warp{.grid = {1}, .block = {32}};

TEST(LlvmAtomics, WordsUnderContention) {
  auto check = [](std::string_view operation, int initial, int expected) {
    SCOPED_TRACE(operation);
    with_body(fmt::format("atomicrmw {} seq_cst", operation))
        .check("k", forty_threads, {inout<int>({initial}, {expected})});
  };
  check("add ptr %out, i32 %t", 1, 781);
  check("sub ptr %out, i32 %t", 0, -780);
  check("max ptr %out, i32 %t", -1, 39);
  check("umax ptr %out, i32 %t", -1, -1);
  check("or ptr %out, i32 %t", 64, 127);
  check("nand ptr %out, i32 255", 0x1234, ~0xff | 0x34);
  check("uinc_wrap ptr %out, i32 6", 0, 40 % 7);
  check("udec_wrap ptr %out, i32 6", 0, 42 - 40);
  check("usub_sat ptr %out, i32 3", 100, 0);
  check("usub_cond ptr %out, i32 3", 100, 1);
}

TEST(LlvmAtomics, FloatsAndLongWords) {
  with_body("atomicrmw fsub ptr %out, float 0.5 monotonic").check("k", forty_threads, {out<float>({-20})});
  with_body("%x = uitofp i32 %t to double\natomicrmw fmax ptr %out, double %x monotonic")
      .check("k", forty_threads, {out<double>({39})});
  with_body("atomicrmw udec_wrap ptr %out, i64 6 monotonic").check("k", forty_threads, {out<uint64_t>({2})});
}

TEST(LlvmAtomics, BytesLeaveTheirNeighboursAlone) {
  Kernels kernels = with_body(R"(
    %which = urem i32 %t, 3
    %byte = getelementptr i8, ptr %out, i32 %which
    atomicrmw add ptr %byte, i8 100 monotonic
    %last = getelementptr i8, ptr %out, i32 6
    %outcome = cmpxchg ptr %last, i16 0, i16 513 acq_rel monotonic
    %won = extractvalue { i16, i1 } %outcome, 1
    %one = zext i1 %won to i8
    %winners = getelementptr i8, ptr %out, i32 4
    atomicrmw add ptr %winners, i8 %one monotonic)");
  kernels.check("k", forty_threads, {out<uint8_t>({1400 % 256, 1300 % 256, 1300 % 256, 0, 1, 0, 1, 2})});
}

TEST(Nvvm, BarriersOrderSharedMemory) {
  Kernels kernels = with_body(R"(
    %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %t
    store i32 %t, ptr addrspace(3) %mine
    call void @llvm.nvvm.barrier0()
    %mirror = sub i32 39, %t
    %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
    %x = load i32, ptr addrspace(3) %theirs
    %odd = and i32 %t, 1
    %count = call i32 @llvm.nvvm.barrier0.popc(i32 %odd)
    %sum = add i32 %x, %count
    store i32 %sum, ptr %own)",
                              R"(
    @tile = addrspace(3) global [40 x i32] undef
    declare void @llvm.nvvm.barrier0()
    declare i32 @llvm.nvvm.barrier0.popc(i32))");
  kernels.check("k", forty_threads, {out(generate<int>(40, [](size_t t) { return 59 - t; }))});
}

TEST(Nvvm, WarpOperations) {
  with_body(R"(
    %pair = call { i32, i1 } @llvm.nvvm.shfl.sync.down.i32p(i32 -1, i32 %t, i32 3, i32 31)
    %x = extractvalue { i32, i1 } %pair, 0
    %inside = extractvalue { i32, i1 } %pair, 1
    %r = select i1 %inside, i32 %x, i32 -1
    store i32 %r, ptr %own)")
      .check("k", one_warp, {out(generate<int>(32, [](int t) { return t < 29 ? t + 3 : -1; }))});
  with_body(R"(
    %odd = trunc i32 %t to i1
    %votes = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %odd)
    %below = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.lt()
    %r = and i32 %votes, %below
    store i32 %r, ptr %own)")
      .check("k", one_warp, {out(generate<uint32_t>(32, [](size_t t) { return 0xaaaaaaaa & low_mask(t); }))});
}

TEST(Nvvm, IntegerOperations) {
  auto check = [](std::string_view call, const auto& model) {
    SCOPED_TRACE(call);
    with_body(fmt::format("%r = call i32 @llvm.nvvm.{}\nstore i32 %r, ptr %own", call))
        .check("k", forty_threads, {out(generate<int>(40, model))});
  };
  check("mulhi.i(i32 %t, i32 -2147483648)", [](int t) { return -t >> 1; });
  check("mulhi.ui(i32 %t, i32 -2147483648)", [](int t) { return t / 2; });
  check("mul24.i(i32 %t, i32 16777215)", [](int t) { return -t; });
  check("sad.i(i32 %t, i32 7, i32 100)", [](int t) { return std::abs(t - 7) + 100; });
  check("prmt(i32 %t, i32 119, i32 4356)", [](int t) { return t << 8 | 119; });
  check("fshl.clamp.i32(i32 1, i32 6, i32 %t)", [](int t) { return 0x100000006ULL << std::min(t, 32) >> 32; });
}

TEST(Nvvm, RoundingModesAreHonoured) {
  auto check = [](std::string_view call, float expected) {
    SCOPED_TRACE(call);
    with_body(fmt::format("%r = call float @llvm.nvvm.{}\nstore float %r, ptr %own", call))
        .check("k", {}, {out<float>({expected})});
  };
  check("add.rp.f(float 16777216.0, float 0.5)", 16777218);
  check("add.rz.f(float 16777216.0, float 1.5)", 16777216);
  check("i2f.rm(i32 -16777217)", -16777218);
  check("d2f.rp(double 16777216.5)", 16777218);
  check("rcp.rz.f(float 3.0)", std::nextafter(1.0F / 3, 0.0F));
  check("mul.rn.ftz.f(float 0x3810000000000000, float 0.5)", 0);
  check("floor.f(float -1.5)", -2);
  check("round.f(float 2.5)", 2);
  check("saturate.f(float 1.5)", 1);
  check("ex2.approx.f32(float 3.0)", 8);
}

TEST(Nvvm, ReflectHidesTheBranchNotTaken) {
  Kernels kernels = with_body(R"(
      %flushes = call i32 @__nvvm_reflect(ptr @question)
      %is_set = icmp ne i32 %flushes, 0
      br i1 %is_set, label %set, label %unset
    unset:
      call void asm "trap;", ""()
      unreachable
    set:
      store i32 %flushes, ptr %out)",
                              R"(
    @question = private constant [11 x i8] c"__CUDA_FTZ\00"
    declare i32 @__nvvm_reflect(ptr)
    !llvm.module.flags = !{!0}
    !0 = !{i32 4, !"nvvm-reflect-ftz", i32 1})");
  kernels.check("k", {}, {out<int>({1})});
}

}  // namespace
}  // namespace heddle::test

// IR written for AMD's chips.
#include <fmt/format.h>

#include <cmath>

#include "support/error.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

/// A kernel with the buffer %out, the thread's number %t and its word of the buffer %own.
Kernels with_body(std::string_view body, std::string_view rest = "", std::string_view parameters = "") {
  return llvm_ir(fmt::format(R"(
    target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @k(ptr addrspace(1) %out{}) #0 {{
    entry:
      %t = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr i32, ptr addrspace(1) %out, i32 %t
      {}
      ret void
    }}
    {}
    attributes #0 = {{ "amdgpu-flat-work-group-size"="1,128" }})",
                             parameters, body, rest));
}

/// The body leaves a word in %r.
template <typename Word>
void check_threads(std::string_view body, const std::vector<Word>& expected, double tolerance = 0) {
  SCOPED_TRACE(body);
  with_body(fmt::format("{}\nstore {} %r, ptr addrspace(1) %own", body, std::is_integral_v<Word> ? "i32" : "float"))
      .check("k", {.block = {static_cast<uint32_t>(expected.size())}}, {out(expected, tolerance)});
}

std::string refusal_of(Kernels kernels) {
  try {
    kernels.optimised();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(Amdgcn, ReadsTheLaunchAtConstantOffsets) {
  const auto check = [](std::string_view packet, int offset, std::string_view type, uint64_t expected) {
    with_body(fmt::format(R"(%p = call ptr addrspace(4) @llvm.amdgcn.{0}.ptr()
      %q = getelementptr i8, ptr addrspace(4) %p, i64 {1}
      %x = load {2}, ptr addrspace(4) %q, align 1
      store {2} %x, ptr addrspace(1) %out)",
                          packet, offset, type),
              "", ", i8 %a, i16 %b, i32 %c")
        .check("k", {.grid = {5, 6, 7}, .block = {2, 3, 4}}, {out<uint64_t>({expected}), uint8_t{8}, uint16_t{9}, 10});
  };
  check("dispatch", 2, "i16", 3);
  check("dispatch", 4, "i32", 0x30002);
  check("dispatch", 16, "<2 x i32>", uint64_t{28} << 32 | 18);
  check("implicitarg", 0, "i64", uint64_t{6} << 32 | 5);
  check("implicitarg", 16, "i32", 4);
  check("implicitarg", 48, "i64", 0);
  check("kernarg.segment", 10, "i16", 9);
  check("kernarg.segment", 12, "i64", uint64_t{5} << 32 | 10);
}

TEST(Amdgcn, ReadsTheLaunchAlongAnAxisChosenAtRunTime) {
  with_body(R"(%p = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
    %kept = alloca ptr addrspace(4), addrspace(5)
    store ptr addrspace(4) %p, ptr addrspace(5) %kept
    br label %next
  next:
    %again = load ptr addrspace(4), ptr addrspace(5) %kept
    %sizes = getelementptr i8, ptr addrspace(4) %again, i64 12
    %q = getelementptr i32, ptr addrspace(4) %sizes, i32 %t
    %x = load i32, ptr addrspace(4) %q
    store i32 %x, ptr addrspace(1) %own)")
      .check("k", {.grid = {2, 3, 4}, .block = {3, 1, 2}}, {out<int>({6, 3, 8})});
}

TEST(Amdgcn, ReplacesTheWorkItemFunctionsOfLibclc) {
  with_body(R"(%x = call i64 @_Z17get_global_offsetj(i32 0)
    store i64 %x, ptr addrspace(1) %out)",
            R"(
    define internal i64 @_Z17get_global_offsetj(i32 %axis) { ret i64 1 }
    !opencl.ocl.version = !{})")
      .check("k", {}, {inout<int64_t>({5}, {0})});
}

TEST(Amdgcn, KeepsShortPointersAndTheirNull) {
  Kernels kernels = with_body(R"(
    %pair = alloca [2 x ptr addrspace(3)], addrspace(5)
    store [2 x ptr addrspace(3)] [ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)), ptr addrspace(3) @tile], ptr addrspace(5) %pair
    %place = getelementptr i32, ptr addrspace(5) %pair, i32 %t
    %short = load ptr addrspace(3), ptr addrspace(5) %place
    %generic = addrspacecast ptr addrspace(3) %short to ptr
    %is_null = icmp eq ptr %generic, null
    store i32 7, ptr addrspace(3) @tile
    fence syncscope("workgroup") release
    call void @llvm.amdgcn.s.barrier()
    fence syncscope("workgroup-one-as") acquire
    br i1 %is_null, label %none, label %some
  none:
    %bits = load i32, ptr addrspace(4) @nothing
    %own_bits = ptrtoint ptr addrspace(3) %short to i32
    %sum = add i32 %bits, %own_bits
    store i32 %sum, ptr addrspace(1) %own
    ret void
  some:
    %x = load i32, ptr %generic
    atomicrmw add ptr addrspace(1) %own, i32 %x syncscope("agent") monotonic)",
                              R"(
    @tile = internal addrspace(3) global i32 poison
    @nothing = addrspace(4) constant ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)))");
  kernels.check("k", {.block = {2}}, {out<int>({-2, 7})});
  EXPECT_EQ(count_ops(kernels.optimised(), Op::fence), 0);
  EXPECT_TRUE(contains(kernels.ptx(), ".maxntid 128"));
}

TEST(Amdgcn, TakesArgumentsByReference) {
  with_body(R"(%p = getelementptr i32, ptr addrspace(4) %s, i32 %t
    %x = load i32, ptr addrspace(4) %p
    store i32 %x, ptr addrspace(1) %own)",
            "", ", ptr addrspace(4) byref([3 x i32]) align 4 %s")
      .check("k", {.block = {3}}, {out<int>({4, 5, 6}), by_value(std::array{4, 5, 6})});
}

TEST(Amdgcn, IntegerIntrinsics) {
  check_threads<int>("%r = call i32 @llvm.amdgcn.ubfe.i32(i32 -76, i32 2, i32 %t)", {0, 1, 1, 5, 13});
  check_threads<int>("%r = call i32 @llvm.amdgcn.sbfe.i32(i32 -76, i32 2, i32 %t)", {0, -1, 1, -3, -3});
  check_threads<int>("%r = call i32 @llvm.amdgcn.mul.i24.i32(i32 33554431, i32 %t)", {0, -1, -2});
  check_threads<int>("%r = call i32 @llvm.amdgcn.mulhi.u24(i32 -1, i32 65536)", {255});
  check_threads<int>("%r = call i32 @llvm.amdgcn.alignbyte(i32 1, i32 512, i32 %t)",
                     {512, 0x1000002, 0x10000, 0x100, 512});
  check_threads<int>(R"(%s = or i32 %t, 202116096
                        %r = call i32 @llvm.amdgcn.perm(i32 u0x87060504, i32 u0x03028100, i32 %s))",
                     {0, 0x81, 2, 3, 4, 5, 6, 0x87, 0xff, 0, 0, 0xff, 0, 0xff, 0xff});
}

TEST(Amdgcn, FloatIntrinsics) {
  const auto check = [](std::string_view call, const std::vector<float>& expected) {
    const std::string_view start =
        "%i = add i32 %t, 1\n%j = mul i32 %i, %i\n%x = uitofp i32 %j to float\n%y = fdiv float %x, -4.0";
    check_threads(fmt::format("{}\n%r = call float @llvm.amdgcn.{}", start, call), expected, 1e-5);
  };
  check("rcp.f32(float %x)", {1, 0.25});
  check("rsq.f32(float %x)", {1, 0.5});
  check("sqrt.f32(float %x)", {1, 2});
  check("exp2.f32(float %x)", {2, 16});
  check("log.f32(float %x)", {0, 2});
  check("sin.f32(float %y)", {-1, 0});
  check("cos.f32(float %y)", {0, 1});
  check("fract.f32(float %y)", {0.75, 0});
  check("frexp.mant.f32(float %x)", {0.5, 0.5, 0.5625});
  check("fmed3.f32(float %x, float 5.0, float 2.0)", {2, 4, 5});
  check_threads<int>("%r = call i32 @llvm.amdgcn.frexp.exp.i32.f64(double 9.0)", {4});
  check_threads<int>(R"(%m = shl i32 1, %t
                        %c = call i1 @llvm.amdgcn.class.f32(float -1.0, i32 %m)
                        %r = zext i1 %c to i32)",
                     {0, 0, 0, 1, 0});
}

TEST(Amdgcn, WaveIntrinsics) {
  check_threads<int>("%c = icmp ne i32 %t, 1\n%r = call i32 @llvm.amdgcn.ballot.i32(i1 %c)", {5, 5, 5});
  check_threads<int>("%x = add i32 %t, 9\n%r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)", {9, 9, 9});
  check_threads<int>("%r = call i32 @llvm.amdgcn.readlane.i32(i32 %t, i32 2)", {2, 2, 2});
  check_threads<int>("%r = call i32 @llvm.amdgcn.ds.bpermute(i32 4, i32 %t)", {1, 1, 1});
  check_threads<int>("%r = call i32 @llvm.amdgcn.mbcnt.lo(i32 5, i32 10)", {10, 11, 11, 12});
}

TEST(Amdgcn, Refusals) {
  const std::string implicit = "%p = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n";
  EXPECT_TRUE(contains(refusal_of(with_body(implicit + "store ptr addrspace(4) %p, ptr addrspace(1) %out")),
                       "storing or passing on a pointer to AMD's dispatch packet"));
  EXPECT_TRUE(contains(refusal_of(with_body(implicit + R"(%q = getelementptr i8, ptr addrspace(4) %p, i64 80
                                                          %x = load i64, ptr addrspace(4) %q)")),
                       "reading offset 80"));
  EXPECT_TRUE(contains(refusal_of(with_body("%n = call i32 @wide()", R"(
    define i32 @wide() "target-features"="+wavefrontsize64" {
      %n = call i32 @llvm.amdgcn.ds.bpermute(i32 0, i32 0) ret i32 %n })")),
                       "64 lanes"));
  EXPECT_TRUE(
      contains(refusal_of(with_body("call ptr addrspace(4) @llvm.amdgcn.queue.ptr()")), "llvm.amdgcn.queue.ptr"));
}

}  // namespace
}  // namespace heddle::test

#include <fmt/format.h>

#include "transform/shapes.h"

namespace heddle::test {
namespace {

Settings with_arrays_in_memory() { return {.disabled_passes = {"select-elements"}}; }

TEST(Promote, MixedWidthsOfOneObjectStayInRegisters) {
  Kernels kernels = word_kernel(R"(
    union { uint w[3]; uchar b[12]; ushort h[6]; struct __attribute__((packed)) { uchar c; ulong l; } odd; } u;
    u.w[0] = x; u.w[1] = ~x; u.w[2] = t;
    u.b[1] = 0xab; u.h[3] = t;
    u.odd.l += 1;
    out[t] = u.w[0] ^ u.w[1] ^ u.h[4];)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    const uint64_t words = (x & 0xffff00ffU) | 0xab00U | static_cast<uint64_t>((~x & 0xffffU) | t << 16) << 32;
    const uint64_t sum = words + 0x100;
    return static_cast<uint32_t>(sum ^ sum >> 32 ^ t);
  });
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(Promote, OnlyTheMemberThatIsIndexedStaysInMemory) {
  Kernels kernels = word_kernel(R"(
    struct { uint before[8]; uint table[16]; uint after[8]; } s;
    for (int i = 0; i < 8; i++) { s.before[i] = x + i; s.after[i] = x * i; }
    for (int i = 0; i < 16; i++) s.table[i] = x >> i;
    out[t] = s.table[t & 15] + s.before[3] + s.after[5];)",
                                "", with_arrays_in_memory());
  check_words(kernels, [](uint32_t x, uint32_t t) { return (x >> (t & 15)) + x + 3 + x * 5; });
  EXPECT_EQ(local_bytes(kernels), 64);
}

TEST(Promote, LoopsOverPointersAreUnrolledAway) {
  Kernels kernels = word_kernel(R"(
    uint a[6] = {x, t}, sum = 0;
    for (uint *p = a + 1; p < a + 6; p++) *p += p[-1];
    for (uint *p = a; p != a + 6; p++) sum += *p;
    out[t] = sum;)");
  check_words(kernels, [](uint32_t x, uint32_t t) { return 6 * x + 5 * t; });
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(Promote, ASlotThatACallCanReachIsLeftAlone) {
  Kernels kernels = word_kernel("uint a[2] = {x, 1}; bump(a); out[t] = a[0] + a[1];",
                                "__attribute__((noinline)) void bump(uint *p) { p[1] += p[0]; }");
  check_words(kernels, [](uint32_t x, uint32_t) { return 2 * x + 1; });
  EXPECT_EQ(count_ops(kernels, Op::call), 1);
  EXPECT_EQ(count_ops(kernels, Op::cast_space), 0) << "the parameter's space follows from the call";
}

TEST(AddressSpaces, AFunctionCalledWithTwoSpacesStaysGeneric) {
  Kernels kernels = llvm_ir(R"(
    define internal i32 @get(ptr %p) noinline { %v = load i32, ptr %p
      ret i32 %v }
    define ptx_kernel void @k(ptr %out) {
      %slot = alloca i32
      %old = load i32, ptr %out
      %five = sub i32 %old, 2
      store i32 %five, ptr %slot
      %a = call i32 @get(ptr %slot)
      %b = call i32 @get(ptr %out)
      %sum = add i32 %a, %b
      store i32 %sum, ptr %out
      ret void
    })");
  kernels.check("k", {}, {inout<int>({7}, {12})});
  EXPECT_EQ(count_ops(kernels, Op::cast_space), 2);
}

TEST(AddressSpaces, APointerThatALoopAdvancesKeepsItsSpace) {
  Kernels kernels = word_kernel(R"(
    uint a[9], sum = 0;
    for (int i = 0; i < 9; i++) a[i] = x + i;
#pragma nounroll
    for (uint *p = a; p != a + (t & 7); p++) sum += *p;
    out[t] = sum;)");
  check_words(kernels, [](uint32_t x, uint32_t t) { return (t & 7) * x + (t & 7) * ((t & 7) - 1) / 2; });
  EXPECT_EQ(count_matches(kernels.ptx(), R"(ld\.local)"), 1);
}

TEST(ConstantTables, ATableBuiltByALoopMovesToGlobalMemory) {
  Kernels kernels =
      word_kernel("uint squares[40]; for (uint i = 0; i < 40; i++) squares[i] = i * i; out[t] = squares[x % 40];");
  check_words(kernels, [](uint32_t x, uint32_t) { return (x % 40) * (x % 40); });
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(ConstantTables, ATableThatChangesStays) {
  Kernels kernels =
      word_kernel("uint a[4] = {1, 2, 3, 4}; uint first = a[x & 3]; a[2] = 9; out[t] = first * 16 + a[x & 3];");
  check_words(kernels, [](uint32_t x, uint32_t) { return ((x & 3) + 1) * 16 + ((x & 3) == 2 ? 9 : (x & 3) + 1); });
}

TEST(ConstantTables, AByValueArgumentIsReadInPlace) {
  for (const size_t words : {16, 400}) {
    Kernels kernels = opencl(fmt::format(R"(
      typedef struct {{ uint w[{0}]; }} Big;
      uint pick(Big big, uint i) {{ return big.w[i]; }}
      kernel void k(global uint *out, Big big) {{ out[get_local_id(0)] = pick(big, get_local_id(0) * 7 % {0}); }})",
                                         words));
    kernels.check("k", one_block,
                  {out(generate<uint32_t>(threads, [&](size_t t) { return input_word(t * 7 % words); })),
                   execute::Argument(execute::Aggregate{to_bytes(generate<uint32_t>(words, input_word))})});
    EXPECT_EQ(local_bytes(kernels), 0);
  }
}

TEST(ShareSlots, ArraysThatAreUsedInTurnShareTheirBytes) {
  const std::string helper =
      "uint pick(uint x, uint i) { uint a[8]; for (int j = 0; j < 8; j++) a[j] = x >> j; return a[i & 7]; }";
  Kernels kernels = word_kernel("for (uint n = 0; n < (t & 3); n++) x = pick(x, t) + pick(~x, t + 1); out[t] = x;",
                                helper, with_arrays_in_memory());
  check_words(kernels, [](uint32_t x, uint32_t t) {
    for (uint32_t n = 0; n < (t & 3); ++n) x = (x >> (t & 7)) + (~x >> ((t + 1) & 7));
    return x;
  });
  EXPECT_EQ(local_bytes(kernels), 32);
}

TEST(ShareSlots, AnArrayThatALoopCarriesIsNotOverwritten) {
  Kernels kernels = word_kernel(R"(
    uint kept[4] = {0, 0, 0, 0}, sum = 0;
    for (uint n = 0; n < (t & 7); n++) {
      sum += kept[t & 3]++;
      uint passing[4] = {x, x + 1, x + 2, x + n};
      sum += passing[n & 1];
    }
    out[t] = sum;)",
                                "", with_arrays_in_memory());
  check_words(kernels, [](uint32_t x, uint32_t t) {
    uint32_t sum = 0;
    for (uint32_t n = 0; n < (t & 7); ++n) sum += n + x + (n & 1);
    return sum;
  });
  EXPECT_EQ(local_bytes(kernels), 16 + 8);
}

TEST(Forward, ReusesLoadsAndStoresAndDropsOverwrittenStores) {
  Kernels kernels = word_kernel("uint y = in[t]; out[t] = x; uint z = out[t]; out[t] = x + y + z;");
  check_words(kernels, [](uint32_t x, uint32_t) { return 3 * x; });
  EXPECT_EQ(count_ops(kernels, Op::load), 1);
  EXPECT_EQ(count_ops(kernels, Op::store), 1);
}

TEST(Forward, StopsAtAStoreThatMayAlias) {
  Kernels kernels = word_kernel("out[t] = 1; if (x & 2) out[t + in[0]] = 5; out[t] += 2;");
  check_words(kernels, [](uint32_t x, uint32_t) { return (x & 2) != 0 ? 7 : 3; });
}

TEST(Forward, StopsAtABarrier) {
  Kernels kernels = word_kernel(R"(
    local uint cell[64];
    cell[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    cell[63 - t] = t;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[t] = cell[t];)");
  check_words(kernels, [](uint32_t, uint32_t t) { return 63 - t; });
}

TEST(InvariantLoads, OnlyARestrictedBufferThatIsNeverWrittenQualifies) {
  Kernels kernels = opencl(
      "kernel void k(global int *restrict a, global const int *restrict b, global const int *c) { *a += *b + *c; }");
  kernels.check("k", {}, {inout<int>({1}, {7}), in<int>({2}), in<int>({4})});
  EXPECT_EQ(count_matches(kernels.ptx(), R"(ld\.global\.nc)"), 1);
}

TEST(MergeAccesses, AlignedNeighboursBecomeVectors) {
  Kernels kernels = opencl(R"(
    typedef struct __attribute__((aligned(16))) { int a, b, c, d; } Quad;
    kernel void k(global Quad *q) { int a = q->a, b = q->b, c = q->c, d = q->d; q->d = a; q->b = c; q->a = d; q->c = b; })");
  kernels.check("k", {}, {inout<int>({1, 2, 3, 4}, {4, 3, 2, 1})});
  EXPECT_EQ(count_ops(kernels, Op::load), 1);
  EXPECT_EQ(count_ops(kernels, Op::store), 1);
}

TEST(MergeAccesses, ALoadDoesNotPassAStoreThatMayAlias) {
  Kernels kernels = opencl(R"(
    typedef struct __attribute__((aligned(8))) { int a, b; } Pair;
    kernel void k(global Pair *p, int i) { int a = p->a; ((global int *)p)[i] = 7; p[1].a = a + p->b; })");
  kernels.check("k", {}, {inout<int>({1, 2, 0, 0}, {1, 7, 8, 0}), 1});
}

TEST(Copies, EverySizeAlignmentAndDirection) {
  for (const std::string size : {"0", "7", "37", "600", "%n"}) {
    const size_t bytes = size == "%n" ? 53 : std::stoul(size);
    Kernels kernels = llvm_ir(fmt::format(R"(
      define ptx_kernel void @k(ptr %p, i64 %n) {{
        %a = getelementptr i8, ptr %p, i64 3
        %b = getelementptr i8, ptr %p, i64 1024
        %c = getelementptr i8, ptr %p, i64 2050
        call void @llvm.memmove.p0.p0.i64(ptr %a, ptr %p, i64 {0}, i1 false)
        call void @llvm.memcpy.p0.p0.i64(ptr align 16 %b, ptr align 4 %p, i64 {0}, i1 false)
        call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %a, i64 {0}, i1 false)
        call void @llvm.memset.p0.i64(ptr align 2 %c, i8 -86, i64 {0}, i1 false)
        ret void
      }})",
                                          size));
    const auto before = generate<uint8_t>(3000, [](size_t index) { return index * 7 + index / 256; });
    std::vector<uint8_t> after = before;
    std::memmove(&after[3], after.data(), bytes);
    std::memmove(&after[1024], after.data(), bytes);
    std::memmove(after.data(), &after[3], bytes);
    std::memset(&after[2050], 0xaa, bytes);
    kernels.check("k", {}, {inout(before, after), uint64_t{53}});
  }
}

}  // namespace
}  // namespace heddle::test

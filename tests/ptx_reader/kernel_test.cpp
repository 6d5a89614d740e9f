// Whole kernels: memory, parameters, calls, control flow and what threads do together.
#include "instruction_check.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

using Words = std::vector<uint32_t>;

/// A kernel `k` whose first parameter is a buffer of words, at `%out`. The thread is `%t`, and its own word is at
/// `%own`.
Kernels kernel(const std::string& body, const std::string& declarations = "", const std::string& parameters = "") {
  const std::string source = preamble + declarations + "\n.visible .entry k(.param .u64 out" + parameters + R"() {
    .reg .b64 %out, %own, %rd<8>;
    .reg .b32 %t, %r<8>;
    .reg .b16 %h<4>;
    .reg .pred %p<4>;
    ld.param.u64 %out, [out];
    cvta.to.global.u64 %out, %out;
    mov.u32 %t, %tid.x;
    mad.wide.u32 %own, %t, 4, %out;
  )" + body + "\n}\n";
  EXPECT_TRUE(assembles(source));
  return ptx(source);
}

Launch threads(uint32_t count) { return {.grid = {1}, .block = {count}}; }

/// Checks what each thread leaves in `%r0`.
void check_each(uint32_t count, const std::string& body, const std::function<uint32_t(uint32_t)>& expected,
                const std::string& declarations = "") {
  SCOPED_TRACE(body);
  kernel(body + "\nst.global.u32 [%own], %r0;", declarations)
      .check("k", threads(count), {out(generate<uint32_t>(count, expected))});
}

TEST(PtxMemory, LoadsExtendAndStoresCut) {
  kernel(R"(
    ld.param.u64 %rd0, [in];
    ld.global.s8 %r0, [%rd0+1];
    ld.global.nc.L2::128B.u8 %r1, [ %rd0 + 1 ];
    ld.s16 %rd1, [%rd0+2];
    ldu.global.v2.u16 {%r2, _}, [%rd0];
    st.global.v2.b32 [%out], {%r0, %r1};
    st.global.cs.b64 [%out+8], %rd1;
    add.s64 %rd2, %out, 32;
    st.global.u8 [%rd2+-16], %rd1;
    ld.volatile.global.v4.s8 {%h0, %h1, %h2, %h3}, [%rd0];
    st.release.gpu.global.b32 [%rd2+-12], { %r2 };
    st.global.v4.b16 [%out+24], {%h3, %h2, %h1, 5};
  )",
         "", ", .param .u64 .ptr .global .align 4 in")
      .check("k", threads(1),
             {out<uint32_t>({0xffffff82, 0x82, 0xffff8403, 0xffffffff, 3, 0x8201, 0x0003ff84, 0x0005ff82}),
              in<uint32_t>({0x84038201})});
}

TEST(PtxMemory, ShortSharedAddressesWrap) {
  check_each(64, R"(
    .shared .align 4 .b8 tile[256];
    mov.u32 %r1, tile;
    shl.b32 %r2, %t, 2;
    add.s32 %r3, %r1, %r2;
    st.shared.u32 [%r3], %t;
    bar.sync 0;
    sub.s32 %r4, %r1, %r2;
    ld.shared::cta.u32 %r0, [%r4+252];
  )",
             [](uint32_t t) { return 63 - t; });
}

TEST(PtxMemory, GenericAddressesReachEverySpace) {
  check_each(
      4, R"(
    .local .align 4 .b8 depot[8];
    .shared .u32 common;
    mov.u64 %rd0, depot;
    cvta.local.u64 %rd0, %rd0;
    st.u32 [%rd0+4], 11;
    st.u32 [common], 22;
    cvta.shared.u64 %rd1, common;
    cvta.const.u64 %rd2, fixed+4;
    cvta.global.u64 %rd3, anywhere;
    add.u64 %rd0, %rd0, 4;
    setp.eq.u32 %p0, %t, 1; @%p0 mov.b64 %rd0, %rd1;
    setp.eq.u32 %p0, %t, 2; @%p0 mov.b64 %rd0, %rd2;
    setp.eq.u32 %p0, %t, 3; @%p0 mov.b64 %rd0, %rd3;
    ld.u32 %r0, [%rd0];
    cvta.to.shared.u64 %rd1, %rd1;
    ld.shared.u32 %r1, [%rd1];
    ld.local.u32 %r2, [depot+4];
    mad.lo.u32 %r0, %r1, %r2, %r0;
  )",
      [](uint32_t t) { return 11 * (t + 1) + 22 * 11; }, ".const .u32 fixed[] = {0, 33};\n.global .u32 anywhere = 44;");
}

TEST(PtxMemory, DynamicSharedMemory) {
  kernel(R"(
    st.shared.u32 [pool+60], 7;
    ld.shared.u32 %r0, [pool+60];
    mov.u32 %r1, %dynamic_smem_size;
    st.global.v2.u32 [%out], {%r0, %r1};
  )",
         ".extern .shared .align 16 .b8 pool[];")
      .check("k", {.grid = {1}, .block = {1}, .dynamic_shared_bytes = 64}, {out<uint32_t>({7, 64})});
}

TEST(PtxMemory, InitialValuesHoldAddresses) {
  kernel(R"(
    ld.global.u64 %rd0, [pointers];
    ld.global.u32 %r0, [%rd0];
    ld.global.u64 %rd1, [pointers+8];
    ld.u32 %r1, [%rd1];
    ld.global.u64 %rd2, [packed+8];
    ld.u32 %r2, [%rd2];
    ld.global.u32 %r3, [rows+12];
    st.global.v4.u32 [%out], {%r0, %r1, %r2, %r3};
  )",
         R"(
    .global .s32 rows[3][2] = {{1, 2}, {-3}, {5, 6}};
    .const .f32 reals[2] = {0.5, 0f40000000};
    .global .u64 pointers[2] = {rows + 8, generic(reals) + 4};
    .global .align 8 .u8 packed[16] = {1, 0, 0, 0, 0, 0, 0, 0, 0xFF(generic(rows)+4), 0xFF00(generic(rows)+4),
      0xFF0000(generic(rows)+4), 0xFF000000(generic(rows)+4), 0xFF00000000(generic(rows)+4),
      0xFF0000000000(generic(rows)+4), 0xFF000000000000(generic(rows)+4), 0xFF00000000000000(generic(rows)+4)};
  )")
      .check("k", threads(1), {out<int32_t>({-3, 0x40000000, 2, 0})});
}

TEST(PtxMemory, GuardedAccessesDoNotHappen) {
  check_each(8, R"(
    setp.lt.u32 %p0, %t, 3;
    selp.b64 %rd0, %own, 0, %p0;
    add.u32 %r0, %t, 100;
    @%p0 st.global.u32 [%rd0], %t;
    @%p0 ld.global.u32 %r0, [%rd0];
  )",
             [](uint32_t t) { return t < 3 ? t : t + 100; });
}

TEST(PtxMemory, Atomics) {
  kernel(R"(
    sub.s32 %r1, %t, 10;
    shl.b32 %r2, 1, %t;
    not.b32 %r3, %r2;
    red.global.add.u32 [%out], %t;
    atom.global.min.s32 %r0, [%out+4], %r1;
    atom.relaxed.sys.max.u32 _, [%out+8], %r1;
    atom.global.or.b32 %r0, [%out+12], %r2;
    red.release.cta.global.and.b32 [%out+16], %r3;
    atom.global.xor.b32 %r0, [%out+20], %r2;
    atom.global.inc.u32 %r0, [%out+24], 6;
    atom.global.dec.u32 %r0, [%out+28], 6;
    red.global.add.u64 [%out+32], 0x80000000;
    atom.global.add.f32 %r0, [%out+40], 0.5;
    atom.acquire.gpu.global.exch.b32 %r0, [%out+44], 9;
    red.global.add.u32 [%out+48], %r0;
    membar.gl;
    fence.acq_rel.cta;
  retry:
    ld.relaxed.gpu.global.u32 %r4, [%out+52];
    add.u32 %r5, %r4, 3;
    atom.global.cas.b32 %r5, [%out+52], %r4, %r5;
    setp.ne.u32 %p0, %r4, %r5;
    @%p0 bra retry;
  )")
      .check("k", threads(20),
             {inout<int32_t>({0, 0, 0, 0, -1, 1, 0, 0, 0, 0, 0, 1, 0, 0},
                             {190, -10, -1, 0xfffff, ~0xfffff, 0xffffe, 20 % 7, 7 - 20 % 7, 0, 10, 0x41200000, 9,
                              1 + 19 * 9, 60})});
}

TEST(PtxParameters, KernelScalarsAndAggregates) {
  kernel(R"(
    mul.wide.u32 %rd0, %t, 4;
    mov.b64 %rd1, table;
    add.s64 %rd1, %rd1, %rd0;
    ld.param.u32 %r0, [%rd1];
    ld.param.v2.u32 {%r1, %r2}, [table+8];
    ld.param.s8 %r3, [small];
    ld.param.u16 %r4, [wide+4];
    mov.b64 %rd2, wide;
    ld.param.u32 %r5, [%rd2];
    add.s32 %r0, %r0, %r2;
    mad.lo.s32 %r0, %r3, %r4, %r0;
    add.s32 %r0, %r0, %r5;
    st.global.u32 [%own], %r0;
  )",
         "", ", .param .align 8 .b8 table[16], .param .s8 small, .param .u64 wide")
      .check("k", threads(3),
             {out<int32_t>({5035, 5045, 5055}), by_value(std::array<int32_t, 4>{10, 20, 30, 40}), int8_t{-3},
              uint64_t{0x7'0005'0000'1388}});
}

TEST(PtxParameters, CallsPassAggregatesAndRegisters) {
  const std::string functions = R"(
    .func (.param .align 4 .b8 result[8]) swap_and_pick(.param .align 2 .b8 halves[6], .param .b32 index);
    .func (.reg .b32 product) times(.reg .b32 x, .reg .b32 y) { mul.lo.u32 product, x, y; }
    .func (.param .align 4 .b8 result[8]) swap_and_pick(.param .align 2 .b8 halves[6], .param .b32 index) {
      .reg .b32 %r<3>;
      .reg .b64 %rd<2>;
      ld.param.u8 %r0, [index];
      mov.b64 %rd0, halves;
      mad.wide.u32 %rd1, %r0, 2, %rd0;
      ld.local.u16 %r1, [%rd1];
      ld.param.u16 %r2, [halves+4];
      st.param.b32 [result+0], %r2;
      st.param.b32 [result+4], %r1;
      ret;
    })";
  check_each(
      3, R"(
    { // Each call has a scope of its own.
      .param .align 2 .b8 param0[6];
      st.param.b16 [param0], 7; st.param.b16 [param0+2], 8; st.param.b16 [param0+4], 9;
      .param .b32 param1;
      st.param.b32 [param1], %t;
      .param .align 4 .b8 retval0[8];
      call.uni (retval0),
        swap_and_pick,
        (param0, param1);
      ld.param.b32 %r1, [retval0];
      ld.param.b32 %r2, [retval0+4];
    }
    call (%r0), times, (%r1, %r2);
    setp.eq.u32 %p0, %t, 1;
    @%p0 call (%r0), times, (%r0, 100);
  )",
      [](uint32_t t) { return 9 * (7 + t) * (t == 1 ? 100 : 1); }, functions);
}

TEST(PtxControl, ScopesHaveTheirOwnRegistersAndLabels) {
  const std::string add_up_to_thread = R"({
    .reg .b32 %r1; .reg .pred done;
    mov.u32 %r1, 0;
  again:
    setp.ge.u32 done, %r1, %t; @done bra leave;
    add.u32 %r1, %r1, 1; add.u32 %r0, %r0, %r1;
    { setp.gt.u32 done, %r0, 40; @done bra finish; bra again; }
  leave:
  })";
  check_each(
      12, "mov.u32 %r0, 0; mov.u32 %r1, 1000;" + add_up_to_thread + add_up_to_thread + "finish: add.u32 %r0, %r0, %r1;",
      [](uint32_t t) {
        uint32_t sum = 0;
        for (uint32_t step = 0; step < 2 * t && sum <= 40; ++step) sum += step % t + 1;
        return sum + 1000;
      });
}

TEST(PtxControl, IrreducibleLoop) {
  check_each(10, R"(
    mov.u32 %r0, %t;
    and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 1; @%p0 bra second;
  first:
    add.u32 %r0, %r0, 3;
  second:
    shl.b32 %r0, %r0, 1;
    setp.lt.u32 %p0, %r0, 50; @%p0 bra first;
  )",
             [](uint32_t t) {
               uint32_t value = 2 * (t % 2 == 1 ? t : t + 3);
               while (value < 50) value = 2 * (value + 3);
               return value;
             });
}

TEST(PtxControl, IndexedBranch) {
  check_each(6, R"(
    mov.u32 %r0, 0;
  cases: .branchtargets one, ten, ten, done, hundred, one;
    brx.idx %t, cases;
  hundred: add.u32 %r0, %r0, 100;
  ten: add.u32 %r0, %r0, 10;
  one: add.u32 %r0, %r0, 1;
  done:
  )",
             [](uint32_t t) { return Words{1, 11, 11, 0, 111, 1}[t]; });
}

TEST(PtxControl, ExitEndsTheThreadFromACall) {
  check_each(
      4, "call leave_if_odd, (%t); setp.eq.u32 %p0, %t, 2; @%p0 ret; mov.u32 %r0, 5;",
      [](uint32_t t) { return t == 0 ? 5 : 0; },
      ".func leave_if_odd(.reg .b32 n) { .reg .b32 low; .reg .pred odd; and.b32 low, n, 1; setp.ne.b32 odd, low, 0; "
      "@odd exit; ret; }");
}

TEST(PtxControl, TrapIsAFaultOnItsLine) {
  Kernels kernels = kernel("setp.eq.u32 %p0, %t, 2;\n.loc 1 77 3\n@%p0 trap;", ".file 1 \"origin.cu\"");
  EXPECT_EQ(kernels.fault(route::unoptimised, "k", threads(2), {scratch<uint32_t>(1)}), "");
  EXPECT_TRUE(contains(kernels.fault(route::unoptimised, "k", threads(3), {scratch<uint32_t>(1)}), "origin.cu:77:3"));
}

TEST(PtxThreads, SpecialRegisters) {
  check_each(40, "mov.u32 %r0, %laneid;", [](uint32_t t) { return t % 32; });
  check_each(32, "mov.u32 %r0, %lanemask_eq;", [](uint32_t t) { return 1U << t; });
  check_each(32, "mov.u32 %r0, %lanemask_lt;", [](uint32_t t) { return low_mask(t); });
  check_each(32, "mov.u32 %r0, %lanemask_le;", [](uint32_t t) { return low_mask(t + 1); });
  check_each(32, "mov.u32 %r0, %lanemask_gt;", [](uint32_t t) { return ~low_mask(t + 1); });
  check_each(32, "mov.u32 %r0, %lanemask_ge;", [](uint32_t t) { return ~low_mask(t); });

  std::string digits = "mov.u32 %r0, 0;";
  for (const std::string name :
       {"%tid.y", "%tid.z", "%ntid.y", "%ntid.z", "%ctaid.y", "%ctaid.z", "%nctaid.y", "%nctaid.z"}) {
    digits.append("mov.u32 %r1, ").append(name).append("; mad.lo.u32 %r0, %r0, 10, %r1;");
  }
  kernel(digits + "red.global.max.u32 [%out], %r0;")
      .check("k", {.grid = {1, 4, 5}, .block = {1, 2, 3}}, {out<uint32_t>({12'23'34'45})});
}

TEST(PtxThreads, Shuffles) {
  check_each(32, "shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", [](uint32_t t) { return t ^ 5; });
  check_each(32, "shfl.idx.sync.b32 %r0, %t, 3, 0x181f, -1;", [](uint32_t t) { return t / 8 * 8 + 3; });
  check_each(32, "shfl.sync.up.b32 %r0|%p0, %t, 2, 0, -1; @!%p0 mov.b32 %r0, 99;",
             [](uint32_t t) { return t < 2 ? 99 : t - 2; });
  check_each(32, "shfl.sync.down.b32 %r0, %t, 4, 31, -1;", [](uint32_t t) { return t < 28 ? t + 4 : t; });
}

TEST(PtxThreads, VotesAndBarriers) {
  const std::string below_forty = "setp.lt.u32 %p0, %t, 40;";
  const std::string as_word = "selp.u32 %r0, 1, 0, %p1;";
  check_each(64, below_forty + "vote.ballot.sync.b32 %r0, !%p0, -1;",
             [](uint32_t t) { return t < 32 ? 0 : 0xffffff00; });
  check_each(96, below_forty + "vote.sync.all.pred %p1, %p0, -1;" + as_word, [](uint32_t t) { return t < 32; });
  check_each(96, below_forty + "vote.sync.any.pred %p1, %p0, -1;" + as_word, [](uint32_t t) { return t < 64; });
  check_each(96, below_forty + "vote.sync.uni.pred %p1, %p0, -1;" + as_word, [](uint32_t t) { return t / 32 != 1; });
  check_each(64, below_forty + "mov.b32 %r0, 0; bar.warp.sync -1; @%p0 activemask.b32 %r0;", [](uint32_t t) {
    return t < 32 ? UINT32_MAX : t < 40 ? 0xff : 0;
  });
  check_each(64, below_forty + "bar.red.popc.u32 %r0, 0, !%p0;", [](uint32_t /*t*/) { return 24; });
  check_each(64, below_forty + "barrier.cta.red.or.aligned.pred %p1, 1, %p0;" + as_word,
             [](uint32_t /*t*/) { return 1; });
  check_each(64, below_forty + "bar.red.and.pred %p1, 0, %p0; barrier.sync 1, 64;" + as_word,
             [](uint32_t /*t*/) { return 0; });
}

TEST(PtxThreads, DivergedLanesMeetAtUnalignedBarriers) {
  Kernels kernels = kernel(R"(
    .shared .u32 tile[64];
    mov.u32 %r1, tile;
    xor.b32 %r2, %t, 33;
    mad.lo.u32 %r2, %r2, 4, %r1;
    mad.lo.u32 %r1, %t, 4, %r1;
    and.b32 %r3, %t, 1; setp.eq.u32 %p0, %r3, 1; @%p0 bra odd;
    st.shared.u32 [%r1], %t;
    barrier.sync 0;
    ld.shared.u32 %r0, [%r2];
    st.global.u32 [%own], %r0;
    ret;
  odd:
    st.shared.u32 [%r1], 7;
    barrier.sync 0;
    ld.shared.u32 %r0, [%r2];
    red.global.add.u32 [%own], %r0;
  )");
  kernels.check("k", threads(64), {out(generate<uint32_t>(64, [](uint32_t t) { return t % 2 == 0 ? 7 : t ^ 33; }))});
  EXPECT_EQ(count_matches(kernels.ptx(), R"(barrier\.sync)"), 2);
}

TEST(PtxThreads, OldFilesShuffleAndVoteAmongActiveLanes) {
  ptx(R"(
    .version 3.1
    .target sm_35, texmode_independent
    .address_size 64
    .entry k(.param .u64 out) {
      .reg .s16 %rc<396>; .reg .s32 %r<396>; .reg .s64 %rl<396>; .reg .pred %p<396>;
      mov.u16 %rc0, %tid.x;
      cvt.u32.u16 %r0, %rc0;
      setp.lt.u32 %p0, %r0, 4;
      @!%p0 bra BB0_2;
      mov.pred %p395, -1;
      vote.ballot.b32 %r1, %p395;
      shfl.bfly.b32 %r2, %r0, 1, 31;
      mad.lo.s32 %r1, %r2, 100, %r1;
      ld.param.u64 %rl0, [out];
      mad.wide.u32 %rl0, %r0, 4, %rl0;
      st.u32 [%rl0], %r1;
    BB0_2:
      ret;
    })")
      .check("k", threads(32), {out<uint32_t>({115, 15, 315, 215})});
}

}  // namespace
}  // namespace heddle::test

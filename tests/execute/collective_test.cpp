// Barriers, shuffles and votes.

#include "execute/ptx_kernel.h"

namespace heddle::test {
namespace {

constexpr const char* tile = ".shared .align 4 .b32 tile[128];";

TEST(Barriers, ExitedThreadsDoNotHoldOneUp) {
  check_threads(ptx_kernel(R"(
      setp.ge.u32 %p0, %r0, 50;
      @%p0 exit;
      mov.u32 %r2, tile; mad.lo.u32 %r3, %r0, 4, %r2;
      st.shared.u32 [%r3], %r0;
      bar.sync 0;
      sub.u32 %r4, 49, %r0; mad.lo.u32 %r3, %r4, 4, %r2;
      ld.shared.u32 %r1, [%r3];)",
                           tile),
                128, [](uint32_t thread) { return thread < 50 ? 49 - thread : 0; });
}

TEST(Barriers, NamedOnesWaitOnlyForTheirCount) {
  // Warps 0 and 2 swap values at barrier 1, and warps 1 and 3 at barrier 2.
  check_threads(ptx_kernel(R"(
      mov.u32 %r2, tile; mad.lo.u32 %r3, %r0, 4, %r2;
      st.shared.u32 [%r3], %r0;
      bfe.u32 %r5, %r0, 5, 1; add.u32 %r5, %r5, 1;
      bar.sync %r5, 64;
      xor.b32 %r4, %r0, 64; mad.lo.u32 %r3, %r4, 4, %r2;
      ld.shared.u32 %r1, [%r3];
      bar.sync 0;)",
                           tile),
                128, [](uint32_t thread) { return thread ^ 64; });
}

TEST(Barriers, ReduceOverTheBlock) {
  check_threads(ptx_kernel(R"(
      setp.lt.u32 %p0, %r0, 45; setp.lt.u32 %p1, %r0, 70; setp.gt.u32 %p2, %r0, 70;
      bar.red.popc.u32 %r1, 0, %p0;
      bar.red.and.pred %p3, 0, %p0; @%p3 add.u32 %r1, %r1, 100;
      bar.red.and.pred %p3, 0, %p1; @%p3 add.u32 %r1, %r1, 200;
      bar.red.or.pred %p3, 0, %p0; @%p3 add.u32 %r1, %r1, 400;
      bar.red.or.pred %p3, 0, %p2; @%p3 add.u32 %r1, %r1, 800;)"),
                70, [](uint32_t) { return 645; });
}

TEST(Barriers, ADeadlockNamesItsLine) {
  const std::string fault = fault_of(ptx_kernel("shr.u32 %r2, %r0, 5;\nbar.sync %r2;"), 64);
  EXPECT_TRUE(contains(fault, "test.ptx:11:"));
  EXPECT_TRUE(contains(fault, "deadlock: barrier 0"));
  EXPECT_TRUE(contains(fault_of(ptx_kernel("bar.sync 1, 128;"), 64), "deadlock: barrier 1"));
}

TEST(Barriers, ImpossibleOperandsFault) {
  EXPECT_TRUE(contains(fault_of(ptx_kernel("add.u32 %r2, %r0, 16; bar.sync %r2;"), 1), "there is no barrier 16"));
  EXPECT_TRUE(contains(fault_of(ptx_kernel("add.u32 %r2, %r0, 33; bar.sync 0, %r2;"), 1), "not a multiple of 32"));
}

TEST(Shuffles, FollowTheirModesAndSegments) {
  const auto check = [](const std::string& mode, const std::string& operands, const auto& source) {
    SCOPED_TRACE(mode + " " + operands);
    check_threads(
        ptx_kernel("shfl.sync." + mode + ".b32 %r1|%p0, %r0, " + operands + ", -1; @!%p0 add.u32 %r1, %r1, 1000;"), 64,
        source);
  };
  check("up", "3, 0", [](uint32_t t) { return t % 32 >= 3 ? t - 3 : t + 1000; });
  check("down", "5, 31", [](uint32_t t) { return t % 32 < 27 ? t + 5 : t + 1000; });
  check("bfly", "9, 31", [](uint32_t t) { return t ^ 9; });
  check("idx", "39, 31", [](uint32_t t) { return t / 32 * 32 + 7; });
  // Segments of eight lanes.
  check("up", "2, 0x1800", [](uint32_t t) { return t % 8 >= 2 ? t - 2 : t + 1000; });
  check("down", "2, 0x181f", [](uint32_t t) { return t % 8 < 6 ? t + 2 : t + 1000; });
  check("idx", "10, 0x181f", [](uint32_t t) { return t / 8 * 8 + 2; });
}

TEST(Shuffles, MeetAcrossTheTwoSidesOfABranch) {
  check_threads(ptx_kernel(R"(
      setp.lt.u32 %p0, %r0, 16;
      @%p0 bra low;
      add.u32 %r2, %r0, 100;
      shfl.sync.bfly.b32 %r1, %r2, 16, 31, -1;
      bra done;
    low:
      shfl.sync.bfly.b32 %r3, %r0, 17, 31, -1;
      neg.s32 %r1, %r3;
    done:)"),
                32, [](uint32_t thread) { return thread < 16 ? -((thread ^ 17) + 100) : thread ^ 16; });
}

TEST(Votes, CountOnlyTheLanesOfTheirMask) {
  check_threads(ptx_kernel(R"(
      setp.lt.u32 %p0, %r0, 16; selp.b32 %r2, 0xffff, 0xffff0000, %p0;
      setp.lt.u32 %p1, %r0, 20;
      vote.sync.ballot.b32 %r1, %p1, %r2;
      vote.sync.all.pred %p2, %p1, %r2; @%p2 add.u32 %r1, %r1, 0x1000000;
      vote.sync.any.pred %p2, !%p1, %r2; @%p2 add.u32 %r1, %r1, 0x2000000;
      vote.sync.uni.pred %p2, !%p1, %r2; @%p2 add.u32 %r1, %r1, 0x4000000;)"),
                32, [](uint32_t thread) { return thread < 16 ? 0x500ffff : 0x20f0000; });
}

TEST(Votes, DoNotWaitForLanesThatExit) {
  check_threads(ptx_kernel(R"(
      setp.ge.u32 %p0, %r0, 10;
      @%p0 bra done;
      vote.sync.ballot.b32 %r1, !%p0, -1;
    done:)"),
                32, [](uint32_t thread) { return thread < 10 ? 0x3ff : 0; });
}

TEST(WarpBarriers, OrderTheLanesOfAWarp) {
  check_threads(ptx_kernel(R"(
      setp.eq.u32 %p0, %r0, 31;
      @%p0 bra writer;
      bar.warp.sync -1;
      ld.shared.u32 %r1, [tile];
      bra done;
    writer:
      st.shared.u32 [tile], 77;
      bar.warp.sync -1;
    done:)",
                           tile),
                32, [](uint32_t thread) { return thread == 31 ? 0 : 77; });
}

TEST(WarpBarriers, MisuseFaults) {
  EXPECT_TRUE(contains(fault_of(ptx_kernel("bar.warp.sync 0xffff;"), 32), "lane 16 is not in the mask 0x0000ffff"));
  EXPECT_TRUE(contains(fault_of(ptx_kernel("setp.lt.u32 %p0, %r0, 5; @%p0 bar.warp.sync -1; bar.sync 0;"), 32),
                       "deadlock: not all lanes of the mask 0xffffffff"));
}

}  // namespace
}  // namespace heddle::test

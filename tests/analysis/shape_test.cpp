// The analyses of control flow, on kernels whose blocks are marked by storing a constant.
#include "analysis/block_depths.h"
#include "analysis/divergence.h"
#include "analysis/liveness.h"
#include "analysis/ranges.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

class Marked {
 public:
  explicit Marked(const std::string& body)
      : kernels_(opencl("#define MARK(n) (*mark = n)\n"
                        "kernel void k(volatile global int *mark, global int *data, int a, int n) {\n"
                        "  int t = get_local_id(0);\n" +
                            body + "}",
                        {.disabled_passes = {"unroll-counted", "unroll-by-factor"}})) {}

  const Function& function() { return *kernels_.optimised().functions.begin(); }

  /// Loops, divergent branches and uniform branches around a mark.
  std::array<uint32_t, 3> depths(int mark) {
    const BlockDepth depth = block_depths(function())[block_of(mark)];
    return {depth.loops, depth.divergent, depth.uniform};
  }

  BlockId block_of(int mark) {
    for (const BlockId block : function().blocks.ids()) {
      for (const Value value : function().blocks[block].body) {
        if (function().op(value) == Op::store && function().is_constant(function().operand(value, 1), mark))
          return block;
      }
    }
    throw std::logic_error("no such mark");
  }

  /// What the last store writes.
  std::pair<Value, BlockId> last_stored() {
    std::pair<Value, BlockId> found;
    for (const BlockId block : function().blocks.ids()) {
      for (const Value value : function().blocks[block].body) {
        if (function().op(value) == Op::store) found = {function().operand(value, 1), block};
      }
    }
    return found;
  }

  bool stores_divergent_value() {
    const auto [value, block] = last_stored();
    return Divergence(function()).is_divergent(value, block);
  }

  Facts stored_facts() { return compute_ranges(kernels_.optimised(), function())[last_stored().first]; }

 private:
  Kernels kernels_;
};

using Depths = std::array<uint32_t, 3>;

TEST(Depths, CountEachKindOfBranch) {
  Marked kernel(
      "MARK(1); if (a) { MARK(2); if (t & 1) { MARK(3); } else { MARK(4); if (n) MARK(5); } MARK(6); } MARK(7);");
  EXPECT_EQ(kernel.depths(1), (Depths{0, 0, 0}));
  EXPECT_EQ(kernel.depths(2), (Depths{0, 0, 1}));
  EXPECT_EQ(kernel.depths(3), (Depths{0, 1, 1}));
  EXPECT_EQ(kernel.depths(5), (Depths{0, 1, 2}));
  EXPECT_EQ(kernel.depths(6), (Depths{0, 0, 1}));
  EXPECT_EQ(kernel.depths(7), (Depths{0, 0, 0}));
}

TEST(Depths, AnEarlyReturnEnclosesTheRest) {
  Marked kernel("MARK(1); if (t >= n) return; MARK(2);");
  EXPECT_EQ(kernel.depths(2), (Depths{0, 1, 0}));
}

TEST(Depths, ALoopWithADivergentExitIsDivergent) {
  Marked kernel(
      "int i = 0; do { MARK(1); int j = 0; do { MARK(2); } while (++j < t); MARK(3); } while (++i < n); MARK(4);");
  EXPECT_EQ(kernel.depths(1), (Depths{1, 0, 0}));
  EXPECT_EQ(kernel.depths(2), (Depths{2, 1, 0}));
  EXPECT_EQ(kernel.depths(3), (Depths{1, 0, 0}));
  EXPECT_EQ(kernel.depths(4), (Depths{0, 0, 0}));
}

TEST(Depths, FrequencyFallsWithBranchesAndRisesWithLoops) {
  EXPECT_DOUBLE_EQ((BlockDepth{.loops = 2, .divergent = 1, .uniform = 1}).frequency(), 32 * 0.75 * 0.5);
}

TEST(Divergence, AJoinIsDivergentOnlyAfterADivergentBranch) {
  EXPECT_TRUE(Marked("int x = a; if (t) { MARK(1); x = n; } *data = x;").stores_divergent_value());
  EXPECT_FALSE(Marked("int x = a; if (a) { MARK(1); x = n; } *data = x;").stores_divergent_value());
  EXPECT_FALSE(Marked("if (t) { int x = a; MARK(2); if (a) { MARK(1); x = n; } *data = x; }").stores_divergent_value());
}

TEST(Divergence, ACounterIsUniformInItsLoopAndDivergentAfterADivergentExit) {
  EXPECT_FALSE(Marked("for (int i = 0; i < t; i++) *mark = i;").stores_divergent_value());
  EXPECT_TRUE(Marked("int i = 0; do { MARK(1); } while (++i < t); *data = i;").stores_divergent_value());
  EXPECT_FALSE(Marked("int i = 0; do { MARK(1); } while (++i < n); *data = i;").stores_divergent_value());
}

TEST(Ranges, FollowBranchesAndCounters) {
  const Facts guarded = Marked("if (a > 3 && a < 10) *data = a * 3;").stored_facts();
  EXPECT_EQ(std::pair(guarded.low, guarded.high), std::pair(12L, 27L));
  const Facts counter = Marked("\n#pragma nounroll\nfor (int i = 4; i < 400; i += 4) *mark = i;").stored_facts();
  EXPECT_EQ(counter.low, 4);
  EXPECT_LT(counter.high, 400);
  EXPECT_EQ(counter.trailing_zeros(), 2);
}

TEST(Liveness, CountsWhatIsHeldAcrossABlock) {
  Marked kernel("int x = mark[1], y = mark[2], z = mark[3]; if (a) MARK(1); *mark = x; *mark = y; *mark = z;");
  const Liveness liveness(kernel.function());
  EXPECT_EQ(liveness.live_in(kernel.block_of(1)).size(), 4);
  EXPECT_EQ(liveness.pressure(kernel.block_of(1)), 5);  // Three words and an address.
}

}  // namespace
}  // namespace heddle::test

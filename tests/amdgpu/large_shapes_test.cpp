// Functions so large in one respect that the compiler changes its method, to stay linear.
#include <fmt/core.h>

#include "support/harness.h"

namespace heddle::test {
namespace {

constexpr uint32_t threads = 96;

uint32_t input(size_t index) { return static_cast<uint32_t>(index * 0x9e3779b9U); }
uint32_t mixed(uint32_t x, uint32_t n) { return (x ^ x >> 15) * 0x2c1b3c6dU + n; }

/// `pattern` once for each number below `count`, with the number for `{0}`. `{1}` counts down.
std::string repeated(uint32_t count, std::string_view pattern) {
  std::string text;
  for (uint32_t n = 0; n < count; ++n) text += fmt::format(fmt::runtime(pattern), n, count - 1 - n) + "\n";
  return text;
}

/// Runs `body`, which changes `x` and may use `*p`, on each input. The stores keep its branches from becoming selects.
Kernels check(const std::string& body, uint32_t (*host)(uint32_t)) {
  // Too few registers would not hold the masks of a deep nest.
  const Settings settings = {.chips = {std::string(route::amd)}, .assembles = false, .verifies = false};
  Kernels kernels = opencl(R"(
    uint mixed(uint x, uint n) { return (x ^ x >> 15) * 0x2c1b3c6du + n; }
    kernel void k(global uint *out, global const uint *in) {
      volatile global uint *p = out + get_local_id(0);
      uint x = in[get_local_id(0)];
      )" + body + "*p = x; }",
                           settings);
  kernels.check("k", {.block = {threads}},
                {out(generate<uint32_t>(threads, [&](size_t index) { return host(input(index)); })),
                 in(generate<uint32_t>(threads, input))});
  return kernels;
}

TEST(LargeShapes, ExitsFromNestedLoops) {
  const std::string exits = repeated(80, R"(
    x = mixed(x, {0} + turns);
    if (x % 509 == 0) {{ *p = {0}; if (x & 64) *p = 1; x += {0}; goto done; }}
    if (x % 509 == 1) break;)");
  check("uint turns = 0; for (;;) { for (;; ++turns) {" + exits + "} x ^= turns; } done: x *= 2 * turns + 1;",
        [](uint32_t x) {
          for (uint32_t turns = 0, n = 0;;) {
            x = mixed(x, n + turns);
            if (x % 509 == 0) return (x + n) * (2 * turns + 1);
            const bool breaks = x % 509 == 1;
            x ^= breaks ? turns : 0;
            turns += !breaks && n == 79 ? 1 : 0;
            n = breaks ? 0 : (n + 1) % 80;
          }
        });
}

TEST(LargeShapes, NestedBranchesInALoop) {
  constexpr uint32_t depth = 320;
  const std::string opening =
      repeated(depth, "x = mixed(x, {0}); *p = x; uint a{0} = x, b{0} = *p >> 3; if (x % 401 == 0) goto end{0};");
  const std::string closing = repeated(depth, "end{1}: x = mixed(x, a{1}) - b{1}; *p = x;");
  check("_Pragma(\"nounroll\") for (uint turn = 0; turn < 2; ++turn) {" + opening + closing + "}", [](uint32_t x) {
    for (uint32_t turn = 0; turn < 2; ++turn) {
      std::vector<uint32_t> kept;
      while (kept.size() < depth && (kept.empty() || x % 401 != 0)) kept.push_back(x = mixed(x, kept.size()));
      for (; !kept.empty(); kept.pop_back()) x = mixed(x, kept.back()) - (kept.back() >> 3);
    }
    return x;
  });
}

TEST(LargeShapes, IrreducibleLoopsInsideAnother) {
  const std::string inner = repeated(6, R"(
    if (x & 4) goto side{0};
    top{0}: x = mixed(x, {0});
    side{0}: x = mixed(x, 9); *p = x;
    if (x % 3 == 0) goto top{0};)");
  check("if (x & 16) goto side3;" + inner + "if (x % 5 < 2) goto top0;", [](uint32_t x) {
    uint32_t n = (x & 16) != 0 ? 3 : 0;
    for (bool at_side = (x & 20) != 0;;) {
      x = mixed(at_side ? x : mixed(x, n), 9);
      if (x % 3 != 0 && n == 5 && x % 5 >= 2) return x;
      at_side = x % 3 != 0 && n != 5 && (x & 4) != 0;
      n = x % 3 != 0 ? (n + 1) % 6 : n;
    }
  });
}

TEST(LargeShapes, AnArrayThatEveryExitWouldPassStaysInMemory) {
  constexpr uint32_t size = 300;
  const std::string filling = repeated(size, "x = mixed(x, {0}); *p = x; if (x % 257 == 0) goto done; a[{0}] = x;");
  Kernels kernels =
      check("uint a[300];" + repeated(size, "a[{0}] = 1;") + filling + "done:" + repeated(size, "x = 3 * x + a[{0}];"),
            [](uint32_t x) {
              std::vector<uint32_t> a(size, 1);
              for (uint32_t n = 0; n < size && (x = mixed(x, n)) % 257 != 0; ++n) a[n] = x;
              for (const uint32_t each : a) x = 3 * x + each;
              return x;
            });
  EXPECT_TRUE(contains(kernels.ptx(), "st.local"));
}

}  // namespace
}  // namespace heddle::test

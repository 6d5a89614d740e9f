// Launches and their arguments.

#include <array>
#include <atomic>
#include <cmath>
#include <thread>

#include "capi/fixtures.h"

namespace heddle::test {
namespace {

class Running : public testing::TestWithParam<const char*> {
 protected:
  static Program build(const std::string& name, std::string_view source, const char* flag = "-O3") {
    return compile(name, source, Options().target(GetParam()).flag(flag));
  }
};

INSTANTIATE_TEST_SUITE_P(Targets, Running, testing::Values("", "sm_90", "gfx1100"));

TEST_P(Running, WorksOnTheCallersMemory) {
  const Kernel kernel = build("a.cl", scale_source).kernel("scale");
  const std::array<float, 4> in = {1, 2, 3, 4};
  std::array<float, 4> out = {};
  kernel.run(Launch({2}, {2}).buffer(out).buffer(in).value(0.5).value(-1));
  EXPECT_EQ(out, (std::array<float, 4>{-0.5, 0, 0.5, 1}));
  kernel.run(Launch({1}, {4}).buffer(out).buffer(out).value(-2).value(0U));
  EXPECT_EQ(out, (std::array<float, 4>{1, 0, -1, -2}));
}

TEST_P(Running, FaultsOutsideBuffersAndOnReadOnlyOnes) {
  const Kernel kernel = build("a.cl", scale_source).kernel("scale");
  std::array<float, 64> out = {};
  const std::array<float, 64> in = {};
  failure(HEDDLE_INPUT_ERROR, "out-of-bounds",
          [&] { kernel.run(Launch({1}, {64}).buffer(out.data(), 252).buffer(in).value(1).value(1)); });
  EXPECT_EQ(out.back(), 0);
  failure(HEDDLE_INPUT_ERROR, "read-only",
          [&] { kernel.run(Launch({2}, {32}).buffer(in).buffer(out).value(1).value(1)); });
  EXPECT_EQ(in.front(), 0);
}

TEST_P(Running, PassesEveryKindOfArgument) {
  const char* const source = R"(
    typedef struct { int a; float b; } Pair;
    kernel void all(global double *out, char c, ulong u, double d, Pair pair, int2 v, local int *s, global int *none) {
      *s = 7;
      out[0] = c; out[1] = u; out[2] = d; out[3] = pair.a + pair.b; out[4] = v.y; out[5] = *s; out[6] = none == 0;
    })";
  std::array<double, 7> out = {};
  const double tenth = 0.1;
  struct {
    int a = 2;
    float b = 0.5;
  } const pair;
  Launch launch({}, {});
  launch.buffer(out).value(-128).value(UINT64_MAX).bytes(&tenth, 8).value(pair).value(std::array{3, 4}).shared(4);
  build("a.cl", source).kernel("all").run(launch.buffer(static_cast<void*>(nullptr), 0));
  EXPECT_EQ(out, (std::array<double, 7>{-128, 0x1p64, 0.1, 2.5, 4, 7, 1}));
}

TEST_P(Running, KeepsVariablesBetweenLaunches) {
  const char* const source = R"(
    __constant__ int steps[2];
    __device__ int total = 1;
    extern "C" __global__ void add() { extern __shared__ int s[]; *s = steps[1]; total += *s; })";
  const Program program = build("a.cu", source, "-xnvrtc");
  int number = 10;
  program.write_variable("steps", &number, 4, 4);
  for (int round = 0; round < 2; ++round) program.kernel("add").run(Launch({}, {}).dynamic_shared(4));
  program.read_variable("total", &number, 4);
  EXPECT_EQ(number, 21);
  failure(HEDDLE_USAGE_ERROR, "outside the variable", [&] { program.write_variable("steps", &number, 4, 5); });
  failure(HEDDLE_USAGE_ERROR, "outside the variable", [&] { program.read_variable("steps", &number, 4, SIZE_MAX); });
  failure(HEDDLE_USAGE_ERROR, "no variable 'other'", [&] { program.read_variable("other", &number, 4); });
}

TEST_P(Running, GivesWhatWasPrintedEvenAfterAFault) {
  const Kernel kernel = build("a.cl", R"(kernel void k(global int *x) { printf("%d.\n", 6); *x = 1; })").kernel("k");
  int x = 0;
  EXPECT_EQ(kernel.run(Launch({}, {2}).buffer(&x, 4)), "6.\n6.\n");
  EXPECT_EQ(failure(HEDDLE_INPUT_ERROR, "store", [&] { kernel.run(Launch({}, {}).buffer(&x, 3)); }).printed, "6.\n");
}

TEST_P(Running, EndsAfterATimeoutOrWhenCancelled) {
  const char* const source = "kernel void wait(global volatile int *flags) { flags[0] = 1; while (flags[1] == 0); }";
  const Kernel kernel = build("a.cl", source).kernel("wait");
  std::array<int, 2> flags = {};
  failure(HEDDLE_USAGE_ERROR, "timeout", [&] { kernel.run(Launch({}, {}).buffer(flags).timeout(-1)); });
  failure(HEDDLE_INPUT_ERROR, "timeout", [&] { kernel.run(Launch({4}, {}).buffer(flags).timeout(0.01)); });

  flags = {};
  Launch endless({4}, {});
  std::jthread runner([&] { failure(HEDDLE_INPUT_ERROR, "cancelled", [&] { kernel.run(endless.buffer(flags)); }); });
  while (std::atomic_ref(flags[0]) == 0) std::this_thread::yield();
  // This one waits for its turn.
  Launch queued({}, {});
  std::jthread other([&] { failure(HEDDLE_INPUT_ERROR, "cancelled", [&] { kernel.run(queued); }); });
  queued.cancel();
  other.join();
  endless.cancel();
  runner.join();

  flags = {0, 1};
  kernel.run(Launch({}, {}).buffer(flags));
  EXPECT_EQ(flags[0], 1);
}

TEST(Arguments, MustSuitTheirParameters) {
  const Kernel kernel = compile("a.cl", "kernel void k(global int *x, uchar c, short s, float f) {}").kernel("k");
  int x = 0;
  const auto refuses = [&](std::string_view part, auto c, auto s, auto f) {
    failure(HEDDLE_USAGE_ERROR, part, [&] { kernel.run(Launch({}, {}).buffer(&x, 4).value(c).value(s).value(f)); });
  };
  kernel.run(Launch({}, {}).buffer(&x, 4).value(255).value(-32768).value(HUGE_VAL));
  refuses("256 does not fit parameter 'c', which takes 0 to 255", 256, 0, 0);
  refuses("-1 does not fit parameter 'c'", -1, 0, 0);
  refuses("32768 does not fit parameter 's', which takes -32768 to 32767", 0, 32768, 0);
  refuses("too large for parameter 'f'", 0, 0, 1e39);
  refuses("does not suit parameter 's'", 0, 1.0, 0);
  refuses("a struct of 8 bytes", 0, 0, std::array{1, 2});
  failure(HEDDLE_USAGE_ERROR, "no argument for parameter 'c'", [&] { kernel.run(Launch({}, {}).buffer(&x, 4)); });
  failure(HEDDLE_USAGE_ERROR, "does not suit parameter 'x'",
          [&] { kernel.run(Launch({}, {}).value(8).value(0).value(0).value(0)); });
  failure(HEDDLE_USAGE_ERROR, "too large",
          [&] { kernel.run(Launch({}, {2048}).buffer(&x, 4).value(0).value(0).value(0)); });
}

TEST(Arguments, ForABoolAreOnlyZeroAndOne) {
  const Kernel kernel =
      compile("a.cu", "__global__ void k(int *x, bool b) { *x = b; }", Options().flag("-xnvrtc")).kernel("k");
  int x = 0;
  kernel.run(Launch({}, {}).buffer(&x, 4).value(true));
  EXPECT_EQ(x, 1);
  failure(HEDDLE_USAGE_ERROR, "takes 0 to 1", [&] { kernel.run(Launch({}, {}).buffer(&x, 4).value(2)); });
}

TEST(Arguments, AreLooserWhereTheInputSaysLess) {
  float real = 0;
  compile("a.ptx", store_ptx).kernel("store").run(Launch({}, {}).buffer(&real, 4).value(1.5));
  EXPECT_EQ(real, 1.5);
  int whole = 0;
  compile("a.ll", store_llvm).kernel("store").run(Launch({}, {}).buffer(&whole, 4).value(UINT32_MAX));
  EXPECT_EQ(whole, -3);
}

TEST(Sanitizing, FindsARaceBetweenTwoNamesOfOneBuffer) {
  const char* const source = "kernel void k(global int *a, global int *b) {\n a[get_local_id(0)] = b[1];\n}";
  const Kernel kernel = compile("race.cl", source, Options().flag("--sanitize")).kernel("k");
  std::array<int, 2> a = {};
  std::array<int, 2> b = {};
  kernel.run(Launch({}, {2}).buffer(a).buffer(b));
  const Log log = failure(HEDDLE_INPUT_ERROR, "data race", [&] { kernel.run(Launch({}, {2}).buffer(a).buffer(a)); });
  EXPECT_EQ(log.diagnostics.front().line, 2);
  EXPECT_EQ(log.diagnostics.back().severity, Severity::note);
}

}  // namespace
}  // namespace heddle::test

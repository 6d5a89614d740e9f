// The library is a guest in its caller's process.

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <thread>

#include "capi/fixtures.h"

namespace heddle::test {
namespace {

TEST(Guest, NeitherPrintsNorExits) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const Program program = compile("a.cl",
                                  "#pragma clang __debug crash\n#pragma clang __debug llvm_fatal_error\n"
                                  "#warning this\nkernel void k() { printf(\"that\"); }",
                                  Options().target("sm_90"));
  const std::string printed = program.kernel("k").run(Launch({}, {}));
  const std::string report = program.report();
  const std::string said = testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr();
  EXPECT_EQ(said, "");
  EXPECT_EQ(printed, "that");
  EXPECT_NE(report, "");
}

TEST(Guest, RefusesInputThatWouldOverflowAStack) {
  const std::string many(size_t{2} << 20, '{');
  failure(HEDDLE_INPUT_ERROR, "a.ll", [&] { return compile("a.ll", "@x = external global " + many); });
  failure(HEDDLE_INPUT_ERROR, "a.cl", [&] { return compile("a.cl", "int x = " + std::string(many.size(), '!')); });
}

TEST(Guest, IgnoresTheCallersRoundingMode) {
  const char* const source = "kernel void k(global float *x) { x[0] = x[0] / x[1]; float t = 3; x[1] = 1 / t; }";
  std::array<float, 2> x = {1, 3};
  std::fesetround(FE_TOWARDZERO);
  compile("a.cl", source, Options().flag("-cl-fp32-correctly-rounded-divide-sqrt"))
      .kernel("k")
      .run(Launch({}, {}).buffer(x));
  const int afterwards = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(afterwards, FE_TOWARDZERO);
  EXPECT_EQ(x, (std::array{0x1.555556p-2F, 0x1.555556p-2F}));
}

TEST(Guest, NeedsLittleOfTheCallersStack) {
  const auto work = [](void* code) -> void* {
    const std::string sum = std::string(100, '(') + "*x + 1" + std::string(100, ')');
    *static_cast<std::string*>(code) = compile("a.cl", "kernel void k(global int *x) { *x = " + sum + "; }").code("ir");
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{64} * 1024);
  pthread_t thread = {};
  std::string code;
  ASSERT_EQ(pthread_create(&thread, &attributes, work, &code), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_NE(code.find("add"), std::string::npos);
}

// Language runtimes fault on purpose, as on a page that their collector has protected.
TEST(Guest, LeavesTheCallersFaultsToItsHandler) {
  struct sigaction action = {};
  action.sa_sigaction = [](int, siginfo_t* fault, void*) { mprotect(fault->si_addr, 1, PROT_READ | PROT_WRITE); };
  action.sa_flags = SA_SIGINFO;
  struct sigaction earlier = {};
  sigaction(SIGSEGV, &action, &earlier);
  void* const page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  std::atomic<bool> is_compiling = true;
  std::jthread compiler([&] {
    for (int round = 0; round < 50; ++round) compile("a.ll", store_llvm);
    is_compiling = false;
  });
  int faults = 0;
  do {
    mprotect(page, 1, PROT_NONE);
    *static_cast<volatile int*>(page) = ++faults;
  } while (is_compiling);
  compiler.join();

  EXPECT_EQ(*static_cast<int*>(page), faults);
  struct sigaction afterwards = {};
  sigaction(SIGSEGV, &earlier, &afterwards);
  EXPECT_EQ(afterwards.sa_sigaction, action.sa_sigaction);
  munmap(page, 1);
}

}  // namespace
}  // namespace heddle::test

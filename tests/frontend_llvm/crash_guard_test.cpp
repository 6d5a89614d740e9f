#include "frontend/llvm/crash_guard.h"

#include <gtest/gtest.h>

#include <csignal>
#include <thread>

namespace heddle {
namespace {

int descend(const volatile int* depth) {
  const volatile int deeper = depth == nullptr ? 0 : *depth + 1;
  return deeper < 0 ? 0 : descend(&deeper) + deeper;
}

TEST(CrashGuard, SurvivesFaultsAbortsAndOverflowsAgainAndAgain) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_FALSE(survives([] { std::raise(SIGSEGV); }));
    EXPECT_FALSE(survives([] { std::abort(); }));
    std::jthread([] { EXPECT_FALSE(survives([] { descend(nullptr); })); }).join();
    EXPECT_TRUE(survives([] {}));
  }
}

TEST(CrashGuard, PassesOnExceptions) {
  EXPECT_THROW(survives([] { throw std::out_of_range(""); }), std::out_of_range);
}

TEST(CrashGuard, LetsAnotherThreadsFaultEndTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(survives([] { std::jthread([] { std::raise(SIGSEGV); }).join(); }), "");
}

}  // namespace
}  // namespace heddle

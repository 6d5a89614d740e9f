#include "report/report.h"

#include <gtest/gtest.h>

#include <sstream>

#include "report/ptxas_log.h"

namespace heddle {
namespace {

TEST(PtxasLog, GivesEachKernelItsWholeStack) {
  const std::vector<KernelReport> kernels = read_ptxas_log(R"(ptxas info    : 8 bytes gmem, 640 bytes cmem[3]
ptxas info    : Compiling entry function 'calls' for 'sm_80'
ptxas info    : Function properties for calls
    16 bytes stack frame, 8 bytes spill stores, 12 bytes spill loads
ptxas info    : Used 40 registers, used 1 barriers, 48 bytes cumulative stack size, 1024 bytes smem, 360 bytes cmem[0]
ptxas info    : Function properties for helper
    32 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads
ptxas info    : Compiling entry function 'plain' for 'sm_80'
ptxas info    : Function properties for plain
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 4 registers, used 0 barriers, 352 bytes cmem[0])",
                                                           640, "ptxas 13.0.88");
  ASSERT_EQ(kernels.size(), 2);
  auto figures = [](const Resources& all) {
    return std::array<uint64_t, 6>{all.registers,      all.local_bytes,        all.shared_bytes,
                                   all.constant_bytes, *all.spill_store_bytes, *all.spill_load_bytes};
  };
  EXPECT_EQ(kernels[0].name, "calls");
  EXPECT_EQ(figures(kernels[0].resources), (std::array<uint64_t, 6>{40, 48, 1024, 640, 12, 16}));
  EXPECT_EQ(figures(kernels[1].resources), (std::array<uint64_t, 6>{4, 0, 0, 640, 0, 0}));
}

std::string obstacle(const KernelReport& kernel, std::array<uint32_t, 3> block, uint64_t dynamic_shared = 0) {
  return launch_obstacle(kernel, find_chip("sm_75"), {block, dynamic_shared}).value_or("fits");
}

TEST(Launch, IsLimitedByRegistersAndSharedMemory) {
  const KernelReport kernel = {.resources = {.registers = 100, .shared_bytes = 1000}};
  EXPECT_EQ(max_threads(kernel, find_chip("sm_75")), 512);
  EXPECT_EQ(obstacle(kernel, {32, 16, 1}, 64536), "fits");
  EXPECT_EQ(obstacle(kernel, {513, 1, 1}), "100 registers allow 512 threads");
  EXPECT_EQ(obstacle(kernel, {2048, 1, 1}), "sm_75 allows 1024 threads a block");
  EXPECT_EQ(obstacle(kernel, {1, 1, 65}), "sm_75 allows 64 threads along z");
  EXPECT_EQ(obstacle(kernel, {32, 1, 1}, 64537), "it needs 65537 bytes of shared memory, and sm_75 allows 65536");
}

TEST(Launch, IsLimitedByLaunchBounds) {
  const KernelReport bounded = {.bounds = {.largest_block = {16, 8, 1}}};
  EXPECT_EQ(max_threads(bounded, find_chip("sm_75")), 128);
  EXPECT_EQ(obstacle(bounded, {129, 1, 1}), "its launch bounds allow 128 threads");

  const KernelReport exact = {.bounds = {.required_block = {16, 8, 1}}};
  EXPECT_EQ(obstacle(exact, {16, 8, 1}), "fits");
  EXPECT_EQ(obstacle(exact, {8, 16, 1}), "it requires blocks of 16,8,1");
}

TEST(Text, FitsATerminal) {
  const Chip* chip = &find_chip("sm_90");
  std::string words;
  while (words.size() < 300) words += "many words ";
  const Report report = {
      .chip = chip,
      .kernels = {{.resources = {.local_bytes = 524288}, .readable_name = std::string(18, 'a'), .target = chip},
                  {.readable_name = std::string(200, 'b'), .target = chip, .findings = {{.message = words}}},
                  {.readable_name = "cub::sort<std::pair<" + std::string(90, 'c') + ">, 3>(int*)", .target = chip}}};
  const std::string text = format_text(report);
  EXPECT_NE(text.find("\nsort<pair<...>, 3> "), std::string::npos) << text;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 80) << line;
}

}  // namespace
}  // namespace heddle

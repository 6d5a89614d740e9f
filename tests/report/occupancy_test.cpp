// Occupancy against the vendors' own calculations: the CUDA toolkit's header, ptxas and LLVM.

#include "report/occupancy.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "machine/multiprocessor.h"

#if __has_include(<cuda_occupancy.h>)
#include <cuda_occupancy.h>
#endif

namespace heddle {
namespace {

std::string spelt(const Chip& chip, const OccupancyNeeds& needs) {
  return fmt::format("{}: {} registers, {} bytes, {} threads", chip.name, needs.registers, needs.shared_bytes,
                     needs.threads);
}

/// All that a command prints when the path of a file with that text is added to it. Nothing if it fails.
std::optional<std::string> output_of(const std::string& command, const std::string& text) {
  const std::string path = fmt::format("{}occupancy-{}", testing::TempDir(), getpid());
  std::ofstream(path) << text;
  // NOLINTNEXTLINE(bugprone-command-processor)
  FILE* pipe = popen(fmt::format("{} '{}' 2>&1", command, path).c_str(), "r");
  std::string output;
  for (int character = 0; (character = std::fgetc(pipe)) != EOF;) output += static_cast<char>(character);
  const int status = pclose(pipe);
  std::remove(path.c_str());
  return status == 0 ? std::optional(output) : std::nullopt;
}

#if __has_include(<cuda_occupancy.h>)

cudaOccDeviceProp properties_of(const Chip& chip) {
  const Multiprocessor processor = multiprocessor_of(chip);
  cudaOccDeviceProp device;
  device.computeMajor = static_cast<int>(chip.generation / 10);
  device.computeMinor = static_cast<int>(chip.generation % 10);
  device.maxThreadsPerBlock = static_cast<int>(chip.threads_per_block);
  device.maxThreadsPerMultiprocessor = static_cast<int>(32 * processor.warps);
  device.regsPerBlock = static_cast<int>(chip.registers_per_block);
  device.regsPerMultiprocessor = static_cast<int>(processor.registers);
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = 48 * 1024;
  device.sharedMemPerBlockOptin = chip.shared_bytes;
  device.sharedMemPerMultiprocessor = processor.shared_bytes;
  device.reservedSharedMemPerBlock = processor.reserved_shared_bytes;
  return device;
}

/// -1 if the header rejects the device.
int blocks_by_toolkit(const cudaOccDeviceProp& device, const OccupancyNeeds& needs) {
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = device.maxThreadsPerBlock;
  kernel.numRegs = static_cast<int>(needs.registers);
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  const cudaOccError status = cudaOccMaxActiveBlocksPerMultiprocessor(
      &result, &device, &kernel, &state, static_cast<int>(needs.threads), needs.shared_bytes);
  return status == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

/// Every count of registers, and sizes of shared memory around every granule, with blocks around every count of warps.
std::vector<OccupancyNeeds> sweep(const Chip& chip) {
  std::vector<OccupancyNeeds> all;
  for (uint32_t whole = 32; whole <= chip.threads_per_block + 32; whole += 32) {
    const uint32_t threads = whole - whole / 32 % 3 * 15;
    for (uint32_t registers = 1; registers <= chip.registers_per_thread; ++registers) {
      all.insert(all.end(), {{registers, 0, threads}, {registers, uint64_t{registers} * 397 % 50000, threads}});
    }
    if (whole > 64 && whole % 256 != 0) continue;
    for (uint64_t bytes = 0; bytes <= chip.shared_bytes + 128; bytes += 128) {
      all.insert(all.end(), {{24, bytes, threads}, {24, bytes + 1, threads}});
    }
  }
  return all;
}

TEST(Occupancy, EqualsTheToolkitsOnEveryNvidiaChip) {
  for (const Chip& chip : chips()) {
    if (chip.is_amd()) continue;
    cudaOccDeviceProp device = properties_of(chip);
    if (blocks_by_toolkit(device, {1, 0, 1}) < 0 && chip.generation > 90) continue;  // An older toolkit.
    for (const OccupancyNeeds& needs : sweep(chip)) {
      const Occupancy occupancy = occupancy_of(chip, needs);
      ASSERT_EQ(occupancy.blocks, blocks_by_toolkit(device, needs)) << spelt(chip, needs);
      ASSERT_EQ(occupancy.warps, occupancy.blocks * ((needs.threads + 31) / 32)) << spelt(chip, needs);
    }
    // The header is told the size of shared memory, but from Volta on it also knows the largest.
    ++device.sharedMemPerMultiprocessor;
    EXPECT_EQ(blocks_by_toolkit(device, {1, 0, 1}) < 0, chip.generation >= 70) << chip.name;
  }
}

#else

TEST(Occupancy, EqualsTheToolkitsOnEveryNvidiaChip) { GTEST_SKIP() << "the CUDA toolkit is not installed"; }

#endif

// The toolkit's header is told the number of warps, so this asks ptxas, which warns of bounds that cannot be met.
TEST(Occupancy, HasAsManyWarpsAsPtxasAllows) {
  size_t known_chips = 0;
  for (const Chip& chip : chips()) {
    if (chip.is_amd() || chip.name.back() > '9') continue;
    auto warnings_for = [&](uint32_t blocks) {
      constexpr std::string_view ptx =
          ".version {}.{}\n.target {}\n.address_size 64\n.entry k() .maxntid 128 .minnctapersm {} {{ ret; }}";
      return output_of(fmt::format("ptxas -o /dev/null -arch {}", chip.name),
                       fmt::format(ptx, chip.ptx_version / 10, chip.ptx_version % 10, chip.name, blocks));
    };
    const uint32_t blocks = occupancy_of(chip, {16, 0, 128}).blocks;
    const std::optional<std::string> warnings = warnings_for(blocks);
    if (!warnings) continue;
    ++known_chips;
    EXPECT_EQ(warnings, "") << chip.name;
    EXPECT_NE(warnings_for(blocks + 1), "") << chip.name;
  }
  if (known_chips == 0) GTEST_SKIP() << "ptxas is not installed";
}

/// A kernel in LLVM IR that claims exactly that much.
std::string twin(size_t number, const OccupancyNeeds& needs) {
  return fmt::format(R"(@tile{0} = addrspace(3) global [{1} x i8] poison
define amdgpu_kernel void @k{0}() "amdgpu-flat-work-group-size"="{2},{2}" {{
  call void asm sideeffect "", "s,{3}"(ptr addrspace(3) @tile{0})
  ret void
}}
)",
                     number, needs.shared_bytes, needs.threads,
                     needs.registers <= 256 ? fmt::format("~{{v{}}}", needs.registers - 1)
                                            : fmt::format("~{{v255}},~{{a{}}}", needs.registers - 257));
}

TEST(Occupancy, EqualsLlvmsOnEveryAmdChip) {
  constexpr std::array<uint32_t, 10> block_sizes = {1, 32, 33, 64, 96, 160, 256, 416, 768, 1024};
  for (const Chip& chip : chips()) {
    if (!chip.is_amd()) continue;
    std::vector<OccupancyNeeds> all;
    // Every count on one chip of each generation, and on the others enough to tell their rows apart.
    const uint32_t step = chip.name.ends_with("00") || chip.name.ends_with("30") || chip.generation == 9 ? 1 : 13;
    for (uint32_t registers = 1; registers <= chip.registers_per_thread; registers += step) {
      const uint32_t threads = std::min(block_sizes[registers % block_sizes.size()], chip.largest_block(registers));
      all.push_back({registers, 4, threads});
    }
    for (uint64_t blocks = 2; blocks <= 66; blocks += step * (1 + blocks / 12)) {
      const uint64_t bytes = multiprocessor_of(chip).shared_bytes / blocks;
      for (const uint32_t threads : {32, 96, 256, 1024}) {
        all.insert(all.end(), {{8, bytes, threads}, {100, std::min<uint64_t>(bytes + 1, chip.shared_bytes), threads}});
      }
    }
    std::string module;
    for (size_t number = 0; number < all.size(); ++number) module += twin(number, all[number]);
    const auto assembly = output_of(fmt::format("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu={} -o -", chip.name), module);
    ASSERT_TRUE(assembly) << "llc-22 fails";
    constexpr std::string_view label = "; Occupancy: ";
    size_t position = 0;
    for (const OccupancyNeeds& needs : all) {
      position = assembly->find(label, position + 1);
      ASSERT_NE(position, std::string::npos);
      ASSERT_EQ(occupancy_of(chip, needs).warps, std::stoul(assembly->substr(position + label.size(), 3)))
          << spelt(chip, needs);
    }
  }
}

void check_next_step(const Chip& chip, const OccupancyNeeds& needs) {
  const Occupancy now = occupancy_of(chip, needs);
  auto warps_after = [&](uint32_t registers, uint64_t bytes) {
    return occupancy_of(chip, {needs.registers - registers, needs.shared_bytes - bytes, needs.threads}).warps;
  };
  if (!now.next_step) {
    ASSERT_EQ(warps_after(needs.registers, needs.shared_bytes), now.warps) << spelt(chip, needs);
    return;
  }
  const auto [registers, bytes, warps] = *now.next_step;
  ASSERT_GT(warps, now.warps) << spelt(chip, needs);
  ASSERT_EQ(warps_after(registers, bytes), warps) << spelt(chip, needs);
  ASSERT_TRUE(registers == 0 || warps_after(registers - 1, needs.shared_bytes) == now.warps) << spelt(chip, needs);
  ASSERT_TRUE(bytes == 0 || warps_after(needs.registers, bytes - 1) == now.warps) << spelt(chip, needs);
}

TEST(Occupancy, NamesTheLeastSavingThatRaisesIt) {
  for (const Chip& chip : chips()) {
    for (const uint32_t threads : {1, 64, 200, 1024, 1025}) {
      for (uint32_t registers = 1; registers < 300; registers += 13) {
        for (const uint64_t bytes : {0, 5000, 20000, 49152, 300000}) {
          ASSERT_NO_FATAL_FAILURE(check_next_step(chip, {registers, bytes, threads}));
        }
      }
    }
  }
}

TEST(Occupancy, NamesItsLimit) {
  auto limit = [](const OccupancyNeeds& needs) { return describe(occupancy_of(find_chip("sm_90"), needs).limit); };
  EXPECT_EQ(limit({32, 0, 256}), "nothing");
  EXPECT_EQ(limit({33, 0, 256}), "registers");
  EXPECT_EQ(limit({32, 48000, 256}), "shared memory");
  EXPECT_EQ(limit({64, 48000, 256}), "registers and shared memory");
  EXPECT_EQ(limit({32, 0, 32}), "block size");
}

}  // namespace
}  // namespace heddle

// A launch has one outcome, whatever the host's instruction set and however many threads run its blocks.

#include <fmt/format.h>

#include "execute/each_host.h"
#include "execute/ptx_kernel.h"
#include "support/error.h"

namespace heddle::test {
namespace {

Kernels on_sm_90(std::string text) { return opencl(std::move(text), {.chips = {"sm_90"}, .assembles = false}); }

/// Every route and instruction set gives the results, and the sets count the same instructions.
void check_on_each_set(Kernels kernels, const Launch& launch, const std::vector<Argument>& arguments) {
  for (const std::string& route : kernels.routes()) {
    std::optional<std::pair<uint64_t, uint64_t>> first;
    on_each_instruction_set([&] {
      const Outcome outcome = kernels.run(route, "k", launch, arguments);
      EXPECT_EQ(mismatches(outcome, arguments), "") << route;
      const std::pair counts(outcome.statistics.warp_instructions, outcome.statistics.thread_instructions);
      if (!first) first = counts;
      EXPECT_EQ(counts, *first) << route;
    });
  }
}

TEST(Vectors, AccessesOfEveryShapeAndSizeArrive) {
  constexpr uint32_t threads = 72;
  constexpr uint32_t shapes = 7;
  const auto place = [](uint32_t shape, uint32_t t) {
    return std::array{t, 5U, t / 16, t % 16, 200 - t, t * t % 199, t * 2}[shape];
  };
  const auto check = [&]<typename Element>(std::string_view type, Element /*example*/) {
    const auto table = generate<Element>(256, [](size_t index) { return index * 0x0123456789abcdef + 1; });
    const auto loaded = generate<Element>(3 * shapes * threads, [&](size_t index) {
      const uint32_t thread = index % threads;
      const uint32_t round = index / threads / shapes;
      return round == 2 && thread % 3 == 0 ? 0 : table[place(index / threads % shapes, thread) + round];
    });
    check_on_each_set(on_sm_90(fmt::format(R"(kernel void k(global {0} *out, global {0} *table, uint rounds) {{
      uint t = get_local_id(0);
      uint places[7] = {{t, 5, t / 16, t % 16, 200 - t, t * t % 199, t * 2}};
      for (uint round = 0; round < rounds && (round < 2 || t % 3 != 0); round++)
        for (int shape = 0; shape < 7; shape++) out[(round * 7 + shape) * 72 + t] = table[(size_t)places[shape] + round];
    }})",
                                           type)),
                      {.block = {threads}}, {out(loaded), in(table), 3});
  };
  check("uchar", uint8_t{});
  check("ushort", uint16_t{});
  check("uint", uint32_t{});
  check("ulong", uint64_t{});
}

TEST(Vectors, LanesBringTheirOwnCountsFromOneLoopStraightIntoAnother) {
  check_on_each_set(text_ir(R"(heddle-ir
    kernel @k(out: global align 4) exported {
    b0(v0: global):
      v1: b32 = special thread_x
      jump b1(0)
    b1(v2: b32):
      v3: b32 = add v2, 1
      v4: pred = lt_u v2, v1
      branch v4, b1(v3), b2(v3, 0)
    b2(v5: b32, v6: b32):
      v7: b32 = mul v5, 10
      v8: b32 = add v6, 1
      v9: pred = lt_u v8, 2
      branch v9, b2(v7, v8), b3(v7)
    b3(v13: b32):
      v10: b64 = zext v1
      v11: b64 = shl v10, 2
      v12: global = offset v0, v11
      store align 4 v12, v13
      ret
    })",
                            {.chips = {}}),
                    {.block = {4}}, {out<uint32_t>({100, 200, 300, 400})});
}

TEST(Vectors, QuadsAreTakenApartAndPutTogether) {
  const auto words = generate<uint32_t>(4 * 150, [](size_t index) { return index * index; });
  const auto turned =
      generate<uint32_t>(words.size(), [&](size_t index) { return words[index / 4 * 4 + (index + 1) % 4]; });
  check_on_each_set(on_sm_90(R"(kernel void k(global uint4 *restrict out, global const uint4 *restrict in) {
    out[get_global_id(0)] = in[get_global_id(0)].yzwx;
  })"),
                    {.grid = {2}, .block = {75}}, {out(turned), in(words)});
}

TEST(Vectors, AnAccessThatHasBeenRightStillFaults) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"4 * (t + i)", "out-of-bounds load of 4 bytes at offset 140 of"},
      {"4 * (t - i + 3)", "out-of-bounds load of 4 bytes at offset -4 of"},
      {"35 * i", "misaligned load of 4 bytes at offset 35 of"},
      {"t == 9 && i == 4 ? 2 : 0", "misaligned load of 4 bytes at offset 2 of"},
      {"t == 9 && i == 4 ? 1L << 32 : 0", "out-of-bounds load of 4 bytes at offset 4294967296 of"}};
  for (const auto& [offset, fault] : cases) {
    Kernels kernels = on_sm_90(fmt::format(R"(kernel void k(global uint *data, int rounds) {{
      long t = get_local_id(0);
      uint sum = 0;
      for (long i = 0; i < rounds; i++) sum += *(global uint *)((global char *)data + ({}));
      data[t] = sum;
    }})",
                                           offset));
    on_each_instruction_set([&] {
      EXPECT_TRUE(contains(kernels.fault(route::optimised, "k", {.block = {32}}, {scratch<int>(35), 5}), fault));
    });
  }
}

TEST(Vectors, UniformValuesStayWithTheLanesThatLeaveALoop) {
  const auto expected = generate<uint32_t>(70, [](size_t thread) {
    uint32_t total = 0;
    for (uint32_t outer = 0, a = 1, b = 2; outer < 9; ++outer, std::swap(a, b)) {
      uint32_t step = outer;
      while (step * 5 < thread) step += a;
      if (step % 4 == 3) continue;
      total = total * 3 + step * b;
      if (total % 11 == 0) return total + outer;
    }
    return total;
  });
  check_on_each_set(on_sm_90(R"(kernel void k(global uint *out, uint rounds) {
    uint thread = get_local_id(0), total = 0;
    for (uint outer = 0, a = 1, b = 2, c; outer < rounds; ++outer, c = a, a = b, b = c) {
      uint step = outer;
      while (step * 5 < thread) step += a;
      if (step % 4 == 3) continue;
      total = total * 3 + step * b;
      if (total % 11 == 0) { total += outer; break; }
    }
    out[thread] = total;
  })"),
                    {.block = {70}}, {out(expected), 9});
}

TEST(Vectors, LanesInDifferentIterationsKeepTheirOwnCounters) {
  // Each lane waits for the one before it to finish all its rounds.
  check_on_each_set(on_sm_90(R"(kernel void k(global uint *out, volatile global uint *turn, uint rounds) {
    uint thread = get_local_id(0), sum = 0;
    for (uint round = 0; round < rounds; round++) {
      while (*turn != thread * rounds + round) {}
      sum = sum * 10 + round + 1;
      atomic_inc(turn);
    }
    out[thread] = sum;
  })"),
                    {.block = {35}}, {out(std::vector<int>(35, 1234)), out<int>({140}), 4});
}

// The kernels below have work enough for several threads.

constexpr uint32_t block_count = 96;
constexpr uint32_t rounds = 1000;
const Launch long_launch = {.grid = {block_count / 2, 2}, .block = {64}};

/// The end of a kernel whose threads have each computed `mixed(id)` in `x`, after the block has swapped its values.
Kernels after_work(const std::string& end) {
  return on_sm_90(fmt::format(R"(kernel void k(global uint *words, uint rounds) {{
    local uint tile[64];
    uint block = get_group_id(1) * get_num_groups(0) + get_group_id(0), thread = get_local_id(0);
    uint id = block * 64 + thread, x = id ^ 63;
    for (uint round = 0; round < rounds; round++) x = x * 5 + round;
    tile[thread] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = tile[63 - thread];
    {}
  }})",
                              end));
}

uint32_t mixed(size_t id) {
  auto x = static_cast<uint32_t>(id);
  for (uint32_t round = 0; round < rounds; ++round) x = x * 5 + round;
  return x;
}

struct Ending {
  std::vector<uint32_t> words;
  std::string text;  ///< What was printed, and the fault.
  uint64_t thread_instructions = 0;
};

/// Runs `k(words, rounds)` without the harness, whose limit on instructions keeps a launch on one thread.
Ending run_on(unsigned threads, const Module& module, size_t word_count, Launch launch = long_launch) {
  Ending ending;
  launch.print = [&](std::string_view text) { ending.text += text; };
  execute::Memory memory;
  const execute::DeviceAddress words = memory.allocate(4 * word_count, "the words");
  std::vector<execute::Argument> arguments = {words, execute::Scalar::of(rounds)};
  arguments.resize(module.functions[execute::find_kernel(module, "k")].signature.parameters.size());
  on_host({.threads = threads}, [&] {
    try {
      ending.thread_instructions = execute::Program(module, memory).launch("k", launch, arguments).thread_instructions;
    } catch (const InputError& error) {
      ending.text += error.what();
    }
  });
  ending.words = from_bytes<uint32_t>({memory.bytes(words).begin(), memory.bytes(words).end()});
  return ending;
}

constexpr std::array thread_counts = {1U, 2U, 5U};

TEST(Threads, GiveTheSameResultsAndCounts) {
  Kernels kernels = after_work("words[id] = x;");
  const auto expected = generate<uint32_t>(64 * block_count, mixed);
  const uint64_t instructions = run_on(1, kernels.optimised(), expected.size()).thread_instructions;
  for (const unsigned threads : thread_counts) {
    const Ending ending = run_on(threads, kernels.optimised(), expected.size());
    EXPECT_EQ(ending.words, expected);
    EXPECT_EQ(ending.thread_instructions, instructions);
  }
}

TEST(Threads, AtomicsAndPrintingKeepTheOrderOfBlocks) {
  Kernels kernels = after_work(R"(
      if (thread == 0 && block % 3 != 1) words[1 + atomic_inc(words)] = x;
      if (thread == 9 && block % 2 == 0) printf("%u ", x);)");
  std::vector<uint32_t> appended = {block_count * 2 / 3};
  std::string printed;
  for (uint32_t block = 0; block < block_count; ++block) {
    if (block % 3 != 1) appended.push_back(mixed(64 * block));
    if (block % 2 == 0) printed += fmt::format("{} ", mixed(64 * block + 9));
  }
  for (const unsigned threads : thread_counts) {
    const Ending ending = run_on(threads, kernels.optimised(), appended.size());
    EXPECT_EQ(ending.words, appended);
    EXPECT_EQ(ending.text, printed);
  }
}

TEST(Threads, ABlockMayWaitForAnEarlierOne) {
  Kernels kernels = after_work(R"(
      volatile global uint *sums = words;
      if (thread != 0) return;
      while (block != 0 && sums[block - 1] == 0) {}
      sums[block] = (block == 0 ? 1 : sums[block - 1]) + x % 8;)");
  uint32_t sum = 1;
  const auto sums = generate<uint32_t>(block_count, [&](size_t block) { return sum += mixed(64 * block) % 8; });
  for (const unsigned threads : thread_counts) EXPECT_EQ(run_on(threads, kernels.optimised(), block_count).words, sums);
}

TEST(Threads, TheEarliestBlocksFaultIsReportedAndLaterOnesStop) {
  // The first block to go wrong is slow to. Of those after it, one prints, one never ends and the others fault at once.
  Kernels kernels = after_work(R"(
      if (block == 60) for (uint round = 0; round < 300 * rounds; round++) x = x * 3 + round;
      if (block == 66) printf("too late");
      while (block == 72 && x != rounds + 1) x *= 2;
      if (block >= 60) words[id] = x;)");
  for (const unsigned threads : thread_counts) {
    const std::string text = run_on(threads, kernels.optimised(), 64).text;
    EXPECT_TRUE(text.starts_with("test.cl:")) << text;
    EXPECT_TRUE(contains(text, "block (12, 1, 0), thread (0, 0, 0)"));
  }
}

TEST(Threads, AnInvariantLoadOfAnotherBlocksStoreIsFound) {
  Kernels kernels = ptx_kernel(R"(
      mov.u32 %r2, %ctaid.x;
    again:
      add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 2000; @%p0 bra again;
      setp.eq.u32 %p0, %r2, 40; @%p0 ld.global.nc.u32 %r1, [%rd0+20];
      setp.ne.u32 %p0, %r2, 90; @%p0 exit;
      membar.gl;)");
  const auto fault_on = [&](unsigned threads) {
    return run_on(threads, kernels.module(route::unoptimised), 32, {.grid = {block_count}, .block = {32}}).text;
  };
  EXPECT_TRUE(contains(fault_on(1), "block (90, 0, 0), thread (5, 0, 0)"));
  EXPECT_TRUE(contains(fault_on(4), "invariant load at offset 20 of the words, which this launch also writes"));
}

}  // namespace
}  // namespace heddle::test

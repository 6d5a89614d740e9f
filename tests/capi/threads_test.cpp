// Many compiles on many threads. HEDDLE_COMPILES sets how many.

#include <malloc.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include "capi/fixtures.h"

namespace heddle::test {
namespace {

constexpr int thread_count = 8;

constexpr const char* long_source = R"(
  #include "weights.h"
  kernel void blend(global float *out, global const long *in, int n) {
    local float tile[64];
    float sum = 0, recent[8] = {0};
    for (int i = 0; i < n; ++i) sum += recent[in[i] % 8] += sin(weights[i & 3] * (in[i] / n));
    tile[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = pow(tile[63 - get_local_id(0)], 1.5f);
  })";

constexpr const char* cuda_source = R"(
  template <int N> __global__ void sum(int *out) { atomicAdd(out, __shfl_down_sync(~0u, N * threadIdx.x, 1)); }
  template __global__ void sum<3>(int*);)";

struct Job {
  const char* name;
  const char* source;
  const char* target;
  const char* flag = "-O3";
};

/// Every reader and both back ends, and failures of several stages.
constexpr auto jobs = std::to_array<Job>({
    {"scale.cl", scale_source, "sm_90"},
    {"blend.cl", long_source, "sm_80"},
    {"blend.cl", long_source, "gfx1100"},
    {"sum.cu", cuda_source, "sm_90", "-xnvrtc"},
    {"add.hip", "__attribute__((global)) void add(int *x) { x[__builtin_amdgcn_workitem_id_x()] += 1; }", "gfx942"},
    {"store.ll", store_llvm, "gfx1100"},
    {"store.ptx", store_ptx, "sm_75"},
    {"wrong.cl", "kernel void k() { undeclared(); }", "sm_90"},
    {"wrong.ll", "define void @f() { ret i32 0 }", "sm_90"},
    {"wrong.ptx", ".version 7.0\n.target sm_70\n.entry {", "sm_90"},
    {"refused.cl", "int f(int); kernel void k(global int *x) { *x = f(*x); }", "gfx1100"},
});

std::string outcome_of(const Job& job) {
  try {
    Options options;
    options.target(job.target).flag(job.flag).header("weights.h", "constant float weights[] = {1, 2, 3, 5};");
    const Program program = compile(job.name, job.source, options);
    return program.code() + (job.target[0] == 'g' ? program.report("json") : "");
  } catch (const Error& error) {
    return error.what();
  }
}

template <typename Work>
void on_threads(size_t count, const Work& work) {
  std::atomic<size_t> next = 0;
  std::array<std::jthread, thread_count> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t index = next++; index < count; index = next++) work(index);
    });
  }
}

struct Usage {
  int64_t heap = 0;  ///< Bytes that are allocated and not freed.
  int64_t resident = 0;
  int64_t descriptors = 0;
};

Usage usage() {
  malloc_trim(0);
  const struct mallinfo2 heap = mallinfo2();
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return {static_cast<int64_t>(heap.uordblks + heap.hblkhd), pages * sysconf(_SC_PAGESIZE),
          std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"))};
}

TEST(Threads, CompilesAgreeAndKeepNoMemory) {
  const char* const wanted = std::getenv("HEDDLE_COMPILES");
  const size_t count = wanted != nullptr ? std::stoul(wanted) : 160;
  // These come first, so that the threads also meet where things are set up once.
  std::vector<std::string> first(jobs.size() * thread_count);
  on_threads(first.size(), [&](size_t index) { first[index] = outcome_of(jobs[index / thread_count]); });
  std::vector<std::string> expected;
  for (const Job& job : jobs) {
    expected.push_back(outcome_of(job));
    const bool should_fail = job.name[0] == 'w' || job.name[0] == 'r';
    EXPECT_EQ(expected.back().find("error: ") != std::string::npos, should_fail) << expected.back();
  }
  for (size_t index = 0; index < first.size(); ++index) EXPECT_EQ(first[index], expected[index / thread_count]);

  const Usage before = usage();
  std::atomic<size_t> differing = 0;
  on_threads(count, [&](size_t index) {
    if (outcome_of(jobs[index % jobs.size()]) != expected[index % jobs.size()]) ++differing;
  });
  const Usage after = usage();
  std::cout << count << " compiles, " << differing << " differ; heap " << before.heap << " to " << after.heap
            << " bytes, resident " << before.resident << " to " << after.resident << " bytes\n";
  EXPECT_EQ(differing, 0);
  // The allocator's own records of its threads come and go.
  EXPECT_LT(after.heap - before.heap, 32 * 1024);
  EXPECT_EQ(after.descriptors, before.descriptors);
}

TEST(Threads, ShareOneProgram) {
  const Program program = compile("scale.cl", scale_source, Options().target("gfx1100"));
  const Program alone = compile("scale.cl", scale_source, Options().target("gfx1100"));
  const std::string expected = alone.code("asm") + alone.report();
  on_threads(32, [&](size_t index) {
    std::vector<float> numbers(64, 1);
    program.kernel("scale").run(Launch({2}, {32}).buffer(numbers).buffer(numbers).value(2).value(index));
    EXPECT_EQ(numbers, std::vector<float>(64, static_cast<float>(2 + index)));
    EXPECT_EQ(program.code("asm") + program.report(), expected);
  });
}

}  // namespace
}  // namespace heddle::test

// Kernels that other compilers compile badly. Each must compute what its unoptimised self does, with no local memory.
#include <random>

#include "driver/toolkit.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

constexpr size_t words = 4096;

std::vector<uint32_t> random_words(uint32_t mask = UINT32_MAX, size_t count = words) {
  std::mt19937 random(count);
  // Runs of ones and of zeros make carries travel.
  return generate<uint32_t>(count, [&](size_t) { return mask & (random() % 4 == 0 ? -(random() & 1) : random()); });
}

Argument result() { return scratch<uint32_t>(words); }
Argument input(uint32_t mask = UINT32_MAX) { return in(random_words(mask)); }
Argument floats() {
  return in(generate<float>(words, [](size_t index) { return index * index % 13; }));
}
Argument aggregate(size_t count) {
  return execute::Argument(execute::Aggregate{to_bytes(random_words(UINT32_MAX, count))});
}

struct HardCase {
  std::string file;
  std::vector<Argument> arguments;
};

void PrintTo(const HardCase& hard, std::ostream* stream) { *stream << hard.file; }

std::vector<Argument> views() {
  std::vector<Argument> arguments = {result(), floats(), floats(), floats(), floats(), int64_t{5}};
  for (const int64_t stride : {8, 600, 1, 9, 700, 2, 1, 80, 400, 3, 5, 7}) arguments.emplace_back(stride);
  return arguments;
}

std::vector<Argument> unflattening(int64_t last_extent) {
  return {result(), floats(), int64_t{3}, int64_t{5}, last_extent, int64_t{1}, int64_t{10}, int64_t{100}, int64_t{500}};
}

std::vector<HardCase> hard_cases() {
  std::vector<HardCase> cases = {
      {"aggregate_arg.ll", {result(), aggregate(64)}},
      {"barrier_after_trap.cu", {result(), input(1023), 1024}},
      {"branch_tree.cl", {result(), input(), 1.5F}},
      {"byval_helper.cl", {result(), input(), aggregate(80)}},
      {"byval_noinline.cu", {result(), input(), aggregate(64)}},
      {"byval_written.cl", {result(), input(), aggregate(65)}},
      {"div32_invariant.cl", {result(), input(), 20U, 1000003U}},
      {"div32_invariant.cl", {result(), input(), 20U, 0x80000001U}},
      {"div64_invariant.cl", {result(), input(), 20U, uint64_t{0x1234567891}}},
      {"div64_invariant.cl", {result(), input(), 20U, uint64_t{3}}},
      {"div64_unflatten.cl", unflattening(2)},
      {"div64_unflatten.cl", unflattening(int64_t{1} << 33)},
      {"generic_pingpong.cu", {result(), floats(), 5}},
      {"index64_views.cl", views()},
      {"priv_struct_pick.cl", {result(), input(), input(), 9U}},
      {"priv_topk.cl", {result(), input(), 40U}},
      {"shared_ptr_init.cu", {result(), floats(), 2}},
  };
  for (const char* name : {"bit_reverse", "carry_add256", "carry_mul256", "nibble_lut", "priv_pick4", "rot64_var",
                           "rot_const", "struct_copy", "table_built"})
    cases.push_back({name + std::string(".cl"), {result(), input()}});
  return cases;
}

class Hard : public testing::TestWithParam<HardCase> {};

TEST_P(Hard, ComputesTheSameWithoutLocalMemory) {
  const auto& [file, arguments] = GetParam();
  if (file.ends_with(".cu") && find_toolkit().empty()) GTEST_SKIP() << "no CUDA toolkit";
  const Launch launch{.grid = {1}, .block = {file == "generic_pingpong.cu" ? 256U : 64U}};
  const Source source = load_source(HARD_FOLDER + file);
  const auto run = [&](const Runnable& code) { return run_code(code, "k", launch, arguments).buffers[0]; };
  const ByteVector expected = run(compile_to_ir(source, {.level = 0}));
  ASSERT_NE(expected, ByteVector(expected.size()));

  for (const std::string target : {"sm_90", "gfx1100"}) {
    const CompileOptions options{.passes = {.verify = true}, .target = target};
    const Module module = compile_to_ir(source, options);
    for (const Function& function : module.functions) EXPECT_TRUE(function.slots.empty()) << target;
    EXPECT_EQ(run(make_runnable(module, &find_chip(target), options)), expected) << target;
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Hard, testing::ValuesIn(hard_cases()));

}  // namespace
}  // namespace heddle::test

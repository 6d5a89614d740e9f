// Control flow, fused forms, addresses, calls and spills: each kernel runs against the host, and its code is inspected.
#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include <numeric>
#include "backend/amdgpu/compile.h"
#include "backend/amdgpu/passes.h"
#include "driver/amd.h"
#include "support/error.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

using amdgpu::Opcode;
using amdgpu::Operand;

constexpr uint32_t threads = 96;
const Launch launch = {.block = {threads}};

uint32_t input(size_t index) { return static_cast<uint32_t>(index * 0x9e3779b9U) >> (index % 5 * 6); }

amdgpu::MachineModule code_of(Kernels& kernels, uint32_t max_registers = 0) {
  return amdgpu::generate_code(kernels.optimised(), find_chip(route::amd),
                               {.max_registers = max_registers, .verifies = true});
}

size_t count(const amdgpu::MachineModule& module, Opcode opcode) {
  size_t total = 0;
  for (const amdgpu::MachineFunction& function : module.functions) {
    for (const amdgpu::MachineBlock& block : function.blocks)
      total += std::ranges::count(block.code, opcode, &amdgpu::Instruction::opcode);
  }
  return total;
}

const amdgpu::MachineFunction& kernel_in(const amdgpu::MachineModule& module) {
  return *std::ranges::find(module.functions, true, &amdgpu::MachineFunction::is_kernel);
}

/// Runs `uint f(uint x, uint n)` on each input, with a uniform `n` of 7.
template <typename Host>
Kernels check(const std::string& source, const Host& host, const std::string& attributes = "") {
  Kernels kernels =
      opencl(source + "kernel " + attributes + R"( void k(global uint *out, global const uint *in, uint n) {
    out[get_local_id(0)] = f(in[get_local_id(0)], n);
  })",
             on_amd());
  kernels.check("k", launch,
                {out(generate<uint32_t>(threads, [&](size_t index) { return host(input(index), 7U); })),
                 in(generate<uint32_t>(threads, input)), 7U});
  return kernels;
}

// The body is both OpenCL C and C++, so the host's compiler gives the answer.
#define CHECK_BODY(...) \
  check("uint f(uint x, uint n) {" #__VA_ARGS__ "}", [](uint x, [[maybe_unused]] uint n) -> uint { __VA_ARGS__ })

// NOLINTBEGIN(readability-function-cognitive-complexity): the kernels are knotty on purpose.

TEST(AmdControl, UniformControlFlowLeavesExecAlone) {
  Kernels kernels = CHECK_BODY(for (uint i = 0; i < n; ++i) {
    if (i * n % 3 == 1) continue;
    if (i > n + 2) break;
    x = x * 5 + i;
  } return x;);
  const auto code = code_of(kernels);
  EXPECT_EQ(count(code, Opcode::s_and_saveexec_b32) + count(code, Opcode::s_cbranch_execz) +
                count(code, Opcode::s_cbranch_execnz),
            0);
  EXPECT_GT(count(code, Opcode::s_cbranch_scc0) + count(code, Opcode::s_cbranch_scc1), 0);
}

TEST(AmdControl, UniformValuesAreKeptForLanesThatLeaveEarly) {
  CHECK_BODY(uint i = 0; uint square = 0; bool odd = false; for (;; ++i) {
    square = i * i + n;
    odd = (square & 2) != 0;
    if (x % 23 <= i) break;
  } return odd
                                                                ? square
                                                                : i + 1000;);
}

TEST(AmdControl, LoopsWithSeveralExitsAndUniformBranchesInsideDivergentOnes) {
  CHECK_BODY(uint sum = 0; for (uint i = 0; i < n; ++i) {
    for (uint j = 0; j < x % 5; ++j) {
      if ((x >> j & 7) == 3) return sum + 100 * i;
      if (n == j + 4) break;
      if ((x >> i & 1) != 0) {
        if (i == 5) return ~sum;
        sum += j * x / (i + 1);
        continue;
      }
      sum ^= x / (j + 3);
    }
  } return sum;);
}

TEST(AmdControl, FusedIntegerForms) {
  Kernels kernels = CHECK_BODY(const uint a = x * x; const uint b = x + n; const uint c = (x >> 3) * n;
                               const uint choice = (a & b) | (~a & c); const uint other = ((b ^ c) & x) ^ c;
                               const uint product = (x & 0xfff) * (a & 0xff) + b;
                               return ((choice ^ other ^ product) >> 5 & 0x3ff) + (a << 7 | a >> 25) + (c | ~b););
  const auto code = code_of(kernels);
  for (const Opcode opcode : {Opcode::v_bfi_b32, Opcode::v_xor3_b32, Opcode::v_bfe_u32, Opcode::v_add3_u32,
                              Opcode::v_alignbit_b32, Opcode::v_mad_u32_u24}) {
    EXPECT_GT(count(code, opcode), 0) << amdgpu::info(opcode).name;
  }
}

TEST(AmdMemory, PrivateArraysWithNegativeAndFarIndices) {
  CHECK_BODY(uint table[1500];  // NOLINT(modernize-avoid-c-arrays)
             for (uint i = 0; i < 1500; ++i) table[i] = i * n + x; const int rest = x % 9; const int below = -rest;
             return table[below + 10] + table[x % 400 + 1100] + table[1499];);
}

TEST(AmdControl, ClampsAndScalarShiftsFuse) {
  Kernels kernels =
      check("uint f(uint x, uint n) { return clamp(x, n, n * 8 + n * n) + min(min(x, n), ~x); }",
            [](uint32_t x, uint32_t n) { return std::clamp(x, n, n * 8 + n * n) + std::min({x, n, ~x}); });
  Kernels mixed = CHECK_BODY(return (x ^ x >> 3) + x;);
  EXPECT_EQ(count(code_of(mixed), Opcode::v_xad_u32), 1);
  const auto code = code_of(kernels);
  for (const Opcode opcode : {Opcode::v_maxmin_u32, Opcode::v_min3_u32, Opcode::s_lshl3_add_u32})
    EXPECT_EQ(count(code, opcode), 1) << amdgpu::info(opcode).name;
}

TEST(AmdControl, BothHalvesOfAProductAreOneInstruction) {
  Kernels kernels =
      check("uint f(uint x, uint n) { return x * ~n ^ mul_hi((int)x, (int)~n); }", [](uint32_t x, uint32_t n) {
        const int64_t product = int64_t{static_cast<int32_t>(x)} * static_cast<int32_t>(~n);
        return static_cast<uint32_t>(product ^ product >> 32);
      });
  const auto code = code_of(kernels);
  EXPECT_EQ(count(code, Opcode::v_mul_lo_u32) + count(code, Opcode::v_mul_hi_i32), 0);
}

// NOLINTEND(readability-function-cognitive-complexity)

/// Runs a body that has `out`, `in`, `bytes` (the same buffer) and the index `t`, and gives each thread 4 results.
template <typename Host>
amdgpu::MachineModule check_accesses(const std::string& body, const Host& host) {
  Kernels kernels = opencl(R"(kernel void k(global uint *out, global const uint *in, uint n) {
    global const uchar *bytes = (global const uchar *)in;
    size_t t = get_global_id(0);)" +
                               body + "}",
                           on_amd());
  kernels.check("k", {.grid = {2}, .block = {threads / 2}},
                {out(generate<uint32_t>(4 * threads, [&](size_t index) { return host(index / 4, index % 4); })),
                 in(generate<uint32_t>(4 * threads, input)), 7U});
  return code_of(kernels);
}

TEST(AmdMemory, NeighbouringWordsCombineOnScalarBases) {
  const auto code = check_accesses(R"(uint a = in[4 * t + 1], b = in[4 * t + 2], c = in[4 * t + 3];
    out[4 * t + 3] = a; out[4 * t] = c; out[4 * t + 2] = b; out[4 * t + 1] = b;)",
                                   [](size_t t, size_t word) { return input(4 * t + std::array{3, 2, 2, 1}[word]); });
  EXPECT_EQ(count(code, Opcode::global_load_b96), 1);
  EXPECT_EQ(count(code, Opcode::global_store_b128), 1);
  EXPECT_EQ(count(code, Opcode::v_add_co_u32) + count(code, Opcode::v_mad_u64_u32), 0);
}

TEST(AmdMemory, AccessesDoNotCombineAcrossOneThatMayOverlap) {
  check_accesses(R"(global uint *p = out + 4 * t;
    p[0] = 5; p[n - 7] = 6; p[1] = p[n - 7] + 1;
    uint before = p[2]; p[n - 4] = 9; p[2] = p[3] + before;)",
                 [](size_t, size_t word) { return std::array{6, 7, 9, 9}[word]; });
}

TEST(AmdMemory, BytesThatFillAWordAreOneLoad) {
  const auto code = check_accesses(
      "char a = bytes[t], b = bytes[t + 1], c = bytes[t + 2], d = bytes[t + 3]; vstore4((uint4)(d, c, b, a), t, out);",
      [](size_t t, size_t word) { return sign_extend(input((t + 3 - word) / 4) >> (t + 3 - word) % 4 * 8 & 0xff, 8); });
  EXPECT_EQ(count(code, Opcode::global_load_b32), 1);
}

TEST(AmdMemory, SharedAccessesPairAtAnyDistance) {
  const auto code = check_accesses(R"(local uint tile[3000];
    uint i = get_local_id(0) + n / 8;
    tile[i + 2001] = t; tile[i + 2101] = 2 * t; tile[i + 2401] = 3 * t; tile[i + 2501] = 4 * t; tile[i] = 5; tile[i + 640] = 6;
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore4((uint4)(tile[i + 2001], tile[i + 2101], tile[i + 2401], tile[i + 2501]) + tile[i] * tile[i + 640], t, out);)",
                                   [](size_t t, size_t word) { return (word + 1) * t + 30; });
  EXPECT_EQ(count(code, Opcode::ds_load_2addr_stride64_b32) + count(code, Opcode::ds_store_2addr_stride64_b32), 2);
  EXPECT_EQ(count(code, Opcode::ds_load_2addr_b32) + count(code, Opcode::ds_store_2addr_b32), 4);
}

TEST(AmdMemory, UniformLoadsAreScalarUntilAStoreMayHaveCome) {
  const auto vector_loads = [](const std::string& body) {
    return count(check_accesses(body, [](size_t, size_t word) { return word == 0 ? input(7) : 0; }),
                 Opcode::global_load_b32);
  };
  EXPECT_EQ(vector_loads("barrier(CLK_LOCAL_MEM_FENCE); out[4 * t] = in[n];"), 0);
  EXPECT_EQ(vector_loads("out[4 * t + 1] = 0; out[4 * t] = in[n];"), 1);
  EXPECT_EQ(vector_loads("for (uint i = 1; i < n; i += i) out[4 * t] = in[i + 3];"), 1);
  EXPECT_EQ(vector_loads("uint x = in[n] + out[1]; out[4 * t] = x;"), 1);
}

TEST(AmdFloats, LdexpFrexpAndClassesAreOneInstructionEach) {
  const auto check_type = []<typename Real>(const std::string& name, Real /*unused*/, std::array<Opcode, 4> opcodes) {
    using Limits = std::numeric_limits<Real>;
    const std::array<Real, 8> edges = {0,
                                       -1.75,
                                       Limits::denorm_min() * 3,
                                       Limits::min(),
                                       -Limits::max(),
                                       Real{1} / 3,
                                       Limits::infinity(),
                                       Limits::min() * Real{0.875}};
    const int span = Limits::max_exponent + Limits::digits;
    const std::array powers = {0,  1,       -1,     -2, span - 30, -span, 3 - span, 2 * span - 30, 30 - 2 * span,
                               77, INT_MAX, INT_MIN};
    const auto given = generate<Real>(threads, [&](size_t t) { return edges[t % edges.size()]; });
    const auto power = generate<int>(threads, [&](size_t t) { return powers[t / edges.size()]; });
    std::vector<Real> expected;
    for (size_t t = 0; t < threads; ++t) {
      int exponent = 0;
      const Real fraction = std::frexp(given[t], &exponent);
      expected.insert(expected.end(),
                      {std::ldexp(given[t], power[t]), fraction, static_cast<Real>(std::isinf(given[t]) ? 0 : exponent),
                       Real(std::isnormal(given[t]))});
    }
    Kernels kernels = opencl(fmt::format(R"(kernel void k(global {0} *out, global {0} *in, global int *power) {{
      int t = get_local_id(0), exponent;
      out[4 * t] = __builtin_ldexp{1}(in[t], power[t]);
      out[4 * t + 1] = __builtin_frexp{1}(in[t], &exponent);
      out[4 * t + 2] = exponent;
      out[4 * t + 3] = __builtin_isnormal(in[t]);
    }})",
                                         name, name == "float" ? "f" : ""),
                             on_amd());
    kernels.check("k", launch, {out(expected), in(given), in(power)});
    for (const Opcode opcode : opcodes) EXPECT_GT(count(code_of(kernels), opcode), 0) << amdgpu::info(opcode).name;
  };
  using enum Opcode;
  check_type("float", 0.F, {v_ldexp_f32, v_frexp_mant_f32, v_frexp_exp_i32_f32, v_cmp_class_f32});
  check_type("double", 0., {v_ldexp_f64, v_frexp_mant_f64, v_frexp_exp_i32_f64, v_cmp_class_f64});
}

TEST(AmdControl, OnlyBranchesThatSkipEnoughAreKept) {
  const auto skips = [](const std::string& arm) {
    Kernels kernels =
        opencl("kernel void k(global uint *p) { uint i = get_local_id(0); if (i & 1) {" + arm + "} p[0] = 1; }");
    const auto code = code_of(kernels);
    return count(code, Opcode::s_cbranch_execz) + count(code, Opcode::s_cbranch_execnz);
  };
  EXPECT_EQ(skips("p[i] = i;"), 0);
  EXPECT_EQ(skips("p[i] = p[i + 1] / p[i + 2];"), 1);
}

/// A function that keeps `count` values live through a loop. They are uniform if `seed` is.
std::string crowded(uint32_t count, std::string_view seed, std::string_view between = "") {
  std::string source = "uint f(uint x, uint n) {";
  for (uint32_t index = 0; index < count; ++index)
    source += fmt::format("uint v{0} = {1} * {2} + {0};", index, seed, 2 * index + 3);
  source += fmt::format("for (uint i = 0; i < n; ++i) {{ {} uint first = v0;", between);
  for (uint32_t index = 0; index + 1 < count; ++index) {
    source += index % 3 == 0 ? fmt::format("v{} = v{};", index, index + 1)
                             : fmt::format("v{0} = v{0} * 3 ^ v{1};", index, index + 1);
  }
  source += fmt::format("v{} = first; }}", count - 1);
  for (uint32_t index = 0; index < count; ++index) source += fmt::format("x = x * 7 + v{};", index);
  return source + "return x; }";
}

uint32_t crowded_on_host(uint32_t count, uint32_t seed, uint32_t x, uint32_t n) {
  auto values = generate<uint32_t>(count, [&](size_t index) { return seed * (2 * index + 3) + index; });
  for (uint32_t round = 0; round < n; ++round) {
    const uint32_t first = values[0];
    for (uint32_t index = 0; index + 1 < count; ++index)
      values[index] = (index % 3 == 0 ? 0 : values[index] * 3) ^ values[index + 1];
    values.back() = first;
  }
  for (const uint32_t value : values) x = x * 7 + value;
  return x;
}

TEST(AmdAllocation, VectorsSpillOnlyBeyondTheLimit) {
  Kernels kernels = check(crowded(60, "x"), [](uint32_t x, uint32_t n) { return crowded_on_host(60, x, x, n); });
  EXPECT_EQ(kernel_in(code_of(kernels)).usage.scratch_bytes, 0);
  const amdgpu::Usage limited = kernel_in(code_of(kernels, 32)).usage;
  EXPECT_LE(limited.vector_registers, 32);
  EXPECT_GT(limited.spilled_vectors, 0);
}

TEST(AmdAllocation, TheLimitFollowsTheWorkGroupSize) {
  const auto registers = [](const std::string& attribute) {
    Kernels kernels = opencl(crowded(220, "x") + "kernel " + attribute +
                             " void k(global uint *p, uint n) { p[get_local_id(0)] = f(p[get_local_id(0)], n); }");
    return kernel_in(code_of(kernels)).usage.vector_registers;
  };
  EXPECT_GT(registers("__attribute__((reqd_work_group_size(256, 1, 1)))"), 220);
  EXPECT_LE(registers("__attribute__((reqd_work_group_size(1024, 1, 1)))"), 192);
}

TEST(AmdAllocation, ScalarsSpillIntoLanes) {
  Kernels kernels = check(crowded(120, "n"), [](uint32_t x, uint32_t n) { return crowded_on_host(120, n, x, n); });
  const auto code = code_of(kernels);
  EXPECT_GT(count(code, Opcode::v_writelane_b32), 0);
  EXPECT_EQ(kernel_in(code).usage.scratch_bytes, 0);
}

TEST(AmdCalls, ValuesOfBothBanksSurviveADivergentCall) {
  const std::string callee = "__attribute__((noinline)) uint g(uint x) { return x * 3 + get_local_size(0); }";
  const auto after_calls = [](uint32_t x, uint32_t n) {
    for (uint32_t round = 0; round < n; ++round) x = (x & 4) != 0 ? x * 3 + threads : x;
    return x;
  };
  Kernels kernels = check(callee + crowded(130, "n", "if (x & 4) x = g(x);"),
                          [&](uint32_t x, uint32_t n) { return crowded_on_host(130, n, after_calls(x, n), n); });
  EXPECT_EQ(count(code_of(kernels), Opcode::p_call), 1);
  check(callee + crowded(30, "x", "if (x & 4) x = g(x);"),
        [&](uint32_t x, uint32_t n) { return crowded_on_host(30, x, after_calls(x, n), n); });
}

TEST(AmdCalls, NestedFramesAndWordsBeyondTheRegisters) {
  check(R"(
    typedef struct { uint words[60]; } Many;
    __attribute__((noinline)) Many turn(Many many, uint by) {
      Many turned;
      for (uint i = 0; i < 60; ++i) turned.words[i] = many.words[(i + by) % 60];
      return turned;
    }
    __attribute__((noinline)) ulong16 widen(ulong16 v, uint *seen) { *seen += 1; return v.sfedcba9876543210 + *seen; }
    __attribute__((noinline)) uint middle(uint x, uint n) {
      Many many;
      for (uint i = 0; i < 60; ++i) many.words[i] = i * x;
      uint seen = n;
      return turn(many, x % 60).words[n] + many.words[x % 7] + widen((ulong16)((ulong8)(1), (ulong8)(x)), &seen).s0 + seen;
    }
    uint f(uint x, uint n) { return middle(x, n); })",
        [](uint32_t x, uint32_t n) { return (n + x % 60) % 60 * x + x % 7 * x + (x + n + 1) + (n + 1); });
}

TEST(AmdControl, ALockThatIsReleasedInsideItsLoopIsTakenByEveryLane) {
  opencl(R"(kernel void k(global int *lock, volatile global int *total) {
    for (bool done = false; !done;) {
      if (atomic_cmpxchg(lock, 0, 1) == 0) { *total += 1; atomic_xchg(lock, 0); done = true; }
    }
  })",
         on_amd())
      .check("k", launch, {out<int>({0}), out<int>({threads})});
}

TEST(AmdMemory, NoSharedObjectIsAtTheNullAddress) {
  opencl(R"(kernel void fixed(global int *out) {
    local int first[1];
    first[0] = 11;
    local int *p = out[0] == 0 ? first : 0;
    out[0] = p ? *p : -1;
  })",
         on_amd())
      .check("fixed", {}, {out<int>({11})});
  opencl("kernel void given(global int *out, local int *p) { out[0] = p != 0; }", on_amd())
      .check("given", {}, {out<int>({1}), shared(4)});
}

TEST(AmdControl, ATrapEndsTheLaunchOnlyIfALaneReachesIt) {
  Kernels kernels = opencl(
      "kernel void k(global uint *p, uint n) { if (get_local_id(0) == n) __builtin_trap(); p[0] = 1; }", on_amd());
  kernels.check("k", launch, {out<uint32_t>({1}), threads});
  for (const std::string& chip : on_amd().chips)
    EXPECT_TRUE(contains(kernels.fault(chip, "k", launch, {scratch<uint32_t>(1), 40U}), "trap")) << chip;
}

TEST(AmdControl, ALoopEndsWhenOnlyEmptyBlocksLeadToItsBackEdge) {
  Kernels kernels = text_ir(R"(heddle-ir
kernel @k(out: global align 4) exported {
b0(v0: global):
  v1: b32 = special thread_x
  jump b1(0)
b1(v2: b32):
  v3: b32 = add v2, 2
  v4: pred = lt_u v3, v1
  branch v4, b2, b4
b2:
  jump b3
b3:
  jump b1(v3)
b4:
  v5: b64 = zext v1
  v6: b64 = shl v5, 2
  v7: global = offset v0, v6
  store align 4 v7, v3
  ret
}
)");
  const Runnable code = make_runnable(kernels.module(route::unoptimised), &find_chip(route::amd), {.level = 0});
  const std::vector<Argument> arguments = {out<uint32_t>({2, 2, 2, 4, 4, 6})};
  EXPECT_EQ(mismatches(run_code(code, "k", {.block = {6}}, arguments), arguments), "");
}

Kernels recursion() { return from_file(HEDDLE_AMD_KERNELS "/recursion.cl", on_amd()); }

/// The unoptimised IR gives the values.
void expect_as_unoptimised(Kernels& kernels, std::string_view kernel, const Launch& shape) {
  const size_t count = shape.grid.count() * shape.block.count();
  const auto expected =
      kernels.run(route::unoptimised, kernel, shape, {scratch<uint32_t>(count), 5}).buffer<uint32_t>(0);
  kernels.check(kernel, shape, {out(expected), 5});
}

TEST(AmdCalls, LanesRecurseToDifferentDepths) {
  Kernels kernels = recursion();
  constexpr std::array<uint32_t, 10> fibonacci = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34};
  kernels.check("fibonaccis", {.block = {90}},
                {out(generate<uint32_t>(90, [&](size_t t) { return fibonacci[t % 10]; })), 10});
  for (const std::string_view kernel : {"mutual", "many_arguments"})
    expect_as_unoptimised(kernels, kernel, {.grid = {2}, .block = {70}});
}

TEST(AmdCalls, LanesCallThroughDifferentPointers) {
  Kernels kernels = from_file(HEDDLE_AMD_KERNELS "/pointers.ptx", on_amd());
  expect_as_unoptimised(kernels, "pointers", {.block = {70}});
  for (const std::string& chip : on_amd().chips)
    EXPECT_TRUE(contains(kernels.fault(chip, "pointers", {.block = {70}}, {scratch<uint32_t>(70), -1}), "trap"))
        << chip;
}

TEST(AmdCalls, TheStackIsDeclaredAndItsOverflowFaults) {
  Kernels kernels = recursion();
  for (const std::string& chip : on_amd().chips) {
    const auto& object = std::get<emulator::CodeObject>(kernels.runnable(chip));
    EXPECT_TRUE(object.kernel("mutual").descriptor.has_dynamic_stack()) << chip;
    EXPECT_FALSE(object.kernel("flat").descriptor.has_dynamic_stack()) << chip;
    EXPECT_TRUE(contains(kernels.fault(chip, "mutual", {}, {scratch<uint32_t>(1), 100000}), "of scratch memory"))
        << chip;
  }
}

TEST(AmdLanes, AStepOfAReductionIsOneInstruction) {
  Kernels kernels = from_file(HEDDLE_AMD_KERNELS "/lanes.ptx", on_amd());
  const auto words = generate<uint32_t>(128, [](size_t index) { return index * 0x9e3779b9; });
  const Launch shape = {.block = {128}};
  const auto expected = kernels.run(route::unoptimised, "lanes", shape, {in(words), 21}).buffer<uint32_t>(0);
  kernels.check("lanes", shape, {inout(words, expected), 21});
  for (const std::string_view chip : {"gfx1100", "gfx942"})
    EXPECT_TRUE(contains(compile_to_assembly(kernels.optimised(), find_chip(chip), {}), "v_max_i32_dpp")) << chip;
}

TEST(AmdSpills, GoToAccumulationRegistersFirst) {
  Kernels kernels = opencl(R"(kernel void k(global uint *p) {
    uint a[300], sum = 0;
    #pragma unroll
    for (int i = 0; i < 300; ++i) a[i] = ((volatile global uint *)p)[i];
    #pragma unroll
    for (int i = 300; i-- > 0;) sum = sum * 3 + a[i];
    p[0] = sum;
  })",
                           on_amd());
  const auto words = generate<uint32_t>(300, [](size_t index) { return index * index; });
  std::vector<uint32_t> expected = words;
  expected[0] =
      std::accumulate(words.rbegin(), words.rend(), 0U, [](uint32_t sum, uint32_t word) { return sum * 3 + word; });
  kernels.check("k", {}, {inout(words, expected)});
  const amdgpu::Usage usage =
      amdgpu::generate_code(kernels.optimised(), find_chip("gfx942"), {}).functions[FunctionId(0)].usage;
  EXPECT_GT(usage.accumulation_registers, 0);
  EXPECT_EQ(usage.scratch_bytes, 0);
}

TEST(AmdLimits, TooMuchMemoryIsRefused) {
  const auto refusal = [](const std::string& declaration) -> std::string {
    Kernels kernels = opencl("kernel void k(global uint *p) {" + declaration +
                             " a[p[0]] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[p[2]] = 2; p[0] = a[p[1]]; }");
    try {
      code_of(kernels);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_TRUE(contains(refusal("local uint a[20000];"), "80000 bytes of shared (local) memory"));
  EXPECT_TRUE(contains(refusal("uint a[70000];"), "280000 bytes of private memory"));
  EXPECT_EQ(refusal("local uint a[16384];"), "");
}

TEST(AmdVerifier, FindsWrongOperandsAndWrongRegisters) {
  amdgpu::MachineFunction function{.chip = &find_chip(route::amd)};
  const Operand a = function.add_temps(amdgpu::Bank::vector);
  const Operand b = function.add_temps(amdgpu::Bank::vector);
  const Operand sum = function.add_temps(amdgpu::Bank::vector);
  function.blocks.add({.code = {{Opcode::v_mov_b32, {a}, {Operand::constant(100)}},
                                {Opcode::v_mov_b32, {b}, {Operand::constant(200)}},
                                {Opcode::v_add_nc_u32, {sum}, {a, b}}}});
  const auto code = [](amdgpu::MachineFunction& owner) -> auto& { return owner.blocks[amdgpu::Label(0)].code; };
  EXPECT_NO_THROW(amdgpu::verify(function, false, "building"));

  amdgpu::MachineFunction broken = function;
  std::swap(code(broken)[1], code(broken)[2]);
  EXPECT_THROW(amdgpu::verify(broken, false, "building"), InternalError);
  broken = function;
  code(broken)[2] = {Opcode::v_add_nc_u32, {sum}, {Operand::constant(100), Operand::constant(200)}};
  EXPECT_THROW(amdgpu::verify(broken, false, "building"), InternalError);

  const amdgpu::RegisterRange range = {amdgpu::Bank::vector, 0, 16, 16};
  amdgpu::allocate_registers(function, range, {});
  EXPECT_NO_THROW(amdgpu::verify_allocation(function, range, {}));
  code(function)[1].result_storage[0].reg = code(function)[0].result_storage[0].reg;
  EXPECT_THROW(amdgpu::verify_allocation(function, range, {}), InternalError);
}

}  // namespace
}  // namespace heddle::test

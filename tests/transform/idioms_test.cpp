// What the optimiser turns into something else altogether, against the host and on both vendors.
#include <array>
#include <bit>

#include "analysis/liveness.h"
#include "transform/shapes.h"

namespace heddle::test {
namespace {

using Wide = __uint128_t;

Kernels idiom(const std::string& body, const std::string& helpers = "") {
  return word_kernel(body, helpers, {.chips = {"sm_90", "gfx1100"}, .assembles = false});
}

size_t count_branches(Kernels& kernels) {
  return std::ranges::count(kernel_of(kernels).blocks, Exit::branch,
                            [](const Block& block) { return block.terminator.kind; });
}

size_t count_divisions_in_loops(Kernels& kernels) {
  size_t count = 0;
  for (const Op op : {Op::div_u, Op::div_s, Op::rem_u, Op::rem_s}) count += count_ops_in_loops(kernels, op);
  return count;
}

uint32_t folded(Wide value) { return value ^ (value >> 32) * 3 ^ (value >> 64) * 5 ^ (value >> 96) * 7; }
Wide from_words(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  return a | Wide{b} << 32 | Wide{c} << 64 | Wide{d} << 96;
}

TEST(SmallArrays, AreReadAndWrittenBySelects) {
  Kernels kernels = idiom(R"(
    uint a[2][3] = {{x, 1, t}, {x + t, 4, 5}};
    for (uint i = 0; i < x % 7; i++) a[x >> i & 1][(x + i) % 3] += i;
    uint *middle = a[1];
    out[t] = a[t & 1][x % 3] * 3 + middle[(int)(t % 5) - 3];)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    std::array<uint32_t, 6> a = {x, 1, t, x + t, 4, 5};
    for (uint32_t i = 0; i < x % 7; ++i) a[(x >> i & 1) * 3 + (x + i) % 3] += i;
    return a[(t & 1) * 3 + x % 3] * 3 + a[t % 5];
  });
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(SmallArrays, StayInMemoryWhereSelectsWouldCostMore) {
  Kernels kernels = idiom("uint a[32] = {0}; for (uint i = 0; i < x % 9; i++) a[x >> i & 31]++; out[t] = a[x & 31];");
  check_words(kernels, [](uint32_t x, uint32_t) {
    std::array<uint32_t, 32> a = {};
    for (uint32_t i = 0; i < x % 9; ++i) ++a[x >> i & 31];
    return a[x & 31];
  });
  EXPECT_EQ(local_bytes(kernels), 128);
}

TEST(SmallArrays, OnlyThePickedElementIsComputed) {
  Kernels kernels =
      idiom("uint a[4]; for (int i = 0; i < 4; i++) a[i] = in[t / 4 * 4 + i] * x + t; out[t] = a[x & 3];");
  check_words(kernels, [](uint32_t x, uint32_t t) { return input_word(t / 4 * 4 + (x & 3)) * x + t; });
  EXPECT_EQ(count_ops(kernels, Op::load), 2);
  EXPECT_EQ(count_ops(kernels, Op::select), 0);
}

TEST(SmallArrays, AnInsertionHasOneBranch) {
  Kernels kernels = idiom(R"(
    uint a[7] = {1u << 28, 2u << 28, 4u << 28, 7u << 28, 9u << 28, 12u << 28, 15u << 28};
    int i = 6;
    for (; i > 0 && a[i - 1] > x; i--) a[i] = a[i - 1];
    a[i] = x;
    uint r = 0;
    for (int j = 0; j < 7; j++) r = r * 3 + a[j];
    out[t] = r;)");
  check_words(kernels, [](uint32_t x, uint32_t) {
    std::array<uint32_t, 7> a = {1U << 28, 2U << 28, 4U << 28, 7U << 28, 9U << 28, 12U << 28, x};
    std::ranges::sort(a);
    uint32_t r = 0;
    for (const uint32_t element : a) r = r * 3 + element;
    return r;
  });
  EXPECT_LE(count_branches(kernels), 1);
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(Arms, ShareTheirLoadsAndStores) {
  Kernels kernels = idiom("if (x & 8) out[t] = in[t ^ 1] + 1; else out[t] = -in[t ^ 1];");
  check_words(kernels,
              [](uint32_t x, uint32_t t) { return (x & 8) != 0 ? input_word(t ^ 1) + 1 : -input_word(t ^ 1); });
  EXPECT_EQ(count_branches(kernels), 0);
}

TEST(DecisionTrees, BecomeLookUps) {
  Kernels kernels = idiom(R"(
    uint a, b;
    switch (x) {
      case 1: a = 900001; b = 2; break;  case 2: a = 17; b = 3; break;      case 3: a = 500003; b = 0; break;
      case 5: a = 4; b = 1; break;       case 6: a = 70000; b = 3; break;   case 7: a = 81; b = 2; break;
      default: a = 6; b = 1;
    }
    int s = (int)t - 9;
    out[t] = a * 5 + b + (s < -2 ? 100 : s < 0 ? 3000 : s < 1 ? 70000 : s < 3 ? 900 : s < 4 ? 800000 : 4000);)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    constexpr std::array<uint32_t, 9> cases = {31, 4500007, 88, 2500015, 31, 21, 350003, 407, 31};
    constexpr std::array<uint32_t, 8> steps = {100, 3000, 3000, 70000, 900, 900, 800000, 4000};
    return cases[std::min(x, 8U)] + steps[std::clamp(t, 6U, 13U) - 6];
  });
  EXPECT_EQ(count_branches(kernels), 0);
  EXPECT_EQ(count_ops(kernels, Op::load), 3) << "`b` fits in a register";
}

TEST(DecisionTrees, MayTestRanges) {
  Kernels kernels =
      idiom("out[t] = t == 1 ? 90001 : t - 3 < 2 ? 7 : t == 6 ? 50002 : t - 8 < 3 ? 12 : t == 13 ? 3 : 77;");
  check_words(kernels, [](uint32_t, uint32_t t) {
    return std::array{77, 90001, 77, 7, 7, 77, 50002, 77, 12, 12, 12, 77, 77, 3, 77}[std::min(t, 14U)];
  });
  EXPECT_EQ(count_branches(kernels) + count_ops(kernels, Op::select), 0);
}

TEST(SmallTables, AreImmediates) {
  Kernels kernels = idiom(R"(
    uint r = few[t & 3];
    for (int i = 0; i < 8; i++) r = r * 3 + many[x >> 4 * i & 15];
    out[t] = r;)",
                          R"(constant ushort few[4] = {9, 60000, 7, 300};
                             constant uchar many[16] = {0, 255, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225};)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    uint32_t r = std::array{9, 60000, 7, 300}[t & 3];
    for (int i = 0; i < 8; ++i) {
      const uint32_t nibble = x >> 4 * i & 15;
      r = r * 3 + (nibble == 1 ? 255 : nibble * nibble);
    }
    return r;
  });
  EXPECT_EQ(count_ops(kernels, Op::load), 1);
}

TEST(Reversals, AreFoundInLoops) {
  Kernels kernels = idiom(R"(
    uint r = 0, v = x;
    for (int i = 0; i < 11; i++, v >>= 1) r = r << 1 | (v & 1);
    ulong w = x * 0x123456789ul, s = 0;
    for (int i = 0; i < 8; i++) s |= (w >> 8 * i & 255) << (56 - 8 * i);
    out[t] = r + s % 1000003;)");
  check_words(kernels, [](uint32_t x, uint32_t) {
    uint32_t r = 0;
    for (int i = 0; i < 11; ++i) r |= (x >> i & 1) << (10 - i);
    return r + __builtin_bswap64(x * uint64_t{0x123456789}) % 1000003;
  });
  EXPECT_EQ(count_ops(kernels, Op::bit_reverse), 1);
  EXPECT_EQ(count_ops(kernels, Op::permute), 2);
}

TEST(Reversals, AreFoundBitByBit) {
  for (const char* step : {"r = r << 1 | (x & 1), x >>= 1;", "if (x & 1u << i) r |= 1u << (31 - i);"}) {
    Kernels kernels = idiom("uint r = 0; for (int i = 0; i < 32; i++) " + std::string(step) + " out[t] = r;");
    check_words(kernels, [](uint32_t x, uint32_t) { return __builtin_bitreverse32(x); });
    EXPECT_EQ(count_ops(kernels, Op::bit_reverse), 1) << step;
    EXPECT_LE(instruction_count(kernel_of(kernels)), 10) << step;
  }
}

struct Spelling {
  std::string link;
  bool subtracts;
};

void PrintTo(const Spelling& spelling, std::ostream* stream) { *stream << spelling.link; }

class Carries : public testing::TestWithParam<Spelling> {};

TEST_P(Carries, AreOneInstructionForEachWord) {
  Kernels kernels = idiom(R"(
    uint as[4] = {x, in[t ^ 1] | -(t & 1), in[t ^ 2], in[t ^ 4]}, bs[4] = {in[t ^ 3], in[t / 8], ~in[t & ~2] + (t & 1), in[t ^ 5]};
    uint c = 0, all = 0;
    _Pragma("unroll") for (int i = 0; i < 4; i++) { uint a = as[i], b = bs[i], r; )" +
                          GetParam().link + R"(; all ^= r * (2 * i + 1); }
    out[t] = all;)");
  check_words(kernels, [&](uint32_t x, uint32_t t) {
    const Wide a = from_words(x, input_word(t ^ 1) | -(t & 1), input_word(t ^ 2), input_word(t ^ 4));
    const Wide b = from_words(input_word(t ^ 3), input_word(t / 8), ~input_word(t & ~2U) + (t & 1), input_word(t ^ 5));
    return folded(GetParam().subtracts ? a - b : a + b);
  });
  EXPECT_EQ(count_matches(kernels.ptx(), GetParam().subtracts ? R"(subc|sub\.cc)" : R"(addc|add\.cc)"), 4)
      << kernels.ptx();
  EXPECT_EQ(count_matches(kernels.ptx(), "setp"), 0);
}

INSTANTIATE_TEST_SUITE_P(Spellings, Carries,
                         testing::Values(Spelling{"ulong s = (ulong)a + b + c; r = s; c = s >> 32", false},
                                         Spelling{"ulong s = (ulong)c + a + b; r = s; c = s > 0xfffffffful", false},
                                         Spelling{"uint s = a + b; r = s + c; c = (s < a) | (r < s)", false},
                                         Spelling{"uint s = a + b; r = s + c; c = s < b || r < c", false},
                                         Spelling{"r = a + c; c = r < c; r += b; c += r < b", false},
                                         Spelling{"r = a + b + c; c = c ? r <= a : r < a", false},
                                         Spelling{"r = a + b + c; c = (r < a) | ((r == a) & c)", false},
                                         Spelling{"ulong s = (ulong)a + b + c; r = s; c = (s & 0x100000000) != 0",
                                                  false},
                                         Spelling{"uint s = a + b; r = s + c; c = (a > ~b) | (r < s)", false},
                                         Spelling{"r = a + b + c; if (r != a) c = r < a", false},
                                         Spelling{"r = a + b + c; c = ((a & b) | ((a | b) & ~r)) >> 31", false},
                                         Spelling{"r = a - b - c; c = ((~a & b) | (~(a ^ b) & r)) >> 31", true},
                                         Spelling{"r = a - b - c; c = a == b ? c : a < b", true},
                                         Spelling{"ulong s = (ulong)a - b - c; r = s; c = s >> 32 & 1", true},
                                         Spelling{"ulong s = (ulong)a - b - c; r = s; c = s >> 63", true},
                                         Spelling{"long s = (long)a - b + (int)c; r = s; c = s >> 32", true},
                                         Spelling{"uint s = a - b; r = s - c; c = (a < b) | (s < c)", true},
                                         Spelling{"uint s = a - b; r = s - c; c = (s > a) + (r > s)", true},
                                         Spelling{"r = a - b - c; c = (a < b) | ((a == b) & c)", true}));

TEST(LongProducts, AreChainsOfMultiplyAdds) {
  Kernels kernels = idiom(R"(
    uint a[2] = {~x, ~t}, b[2] = {-t, ~in[t ^ 1]}, r[4] = {~x, -1};
    for (int i = 0; i < 2; i++) {
      ulong c = 0;
      for (int j = 0; j < 2; j++) { c += (ulong)a[j] * b[i] + r[i + j]; r[i + j] = c; c >>= 32; }
      r[i + 2] = c;
    }
    out[t] = r[0] ^ r[1] * 3 ^ r[2] * 5 ^ r[3] * 7;)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    return folded(from_words(~x, ~t, 0, 0) * from_words(-t, ~input_word(t ^ 1), 0, 0) + from_words(~x, -1, 0, 0));
  });
  EXPECT_GE(count_matches(kernels.ptx(), R"(madc\.hi)"), 2) << kernels.ptx();
}

TEST(LongProducts, MayHaveLongWordsAndCompare) {
  Kernels kernels = idiom(R"(
    ulong a[2] = {~(ulong)x, (long)(int)x * 0x123456789}, b[2] = {-(ulong)t, ~(x * 0x9876543ul)}, r[4] = {~0ul - t, -1};
    for (int i = 0; i < 2; i++) {
      ulong c = 0;
      for (int j = 0; j < 2; j++) {
        ulong low = a[j] * b[i] + c, high = mul_hi(a[j], b[i]) + (low < c);
        r[i + j] += low;
        c = high + (r[i + j] < low);
      }
      r[i + 2] = c;
    }
    for (int i = 0; i < 4; i++) out[t] = out[t] * 3 + r[i] % 1000003;)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    const std::array<uint64_t, 2> a = {~uint64_t{x}, static_cast<uint64_t>(static_cast<int32_t>(x)) * 0x123456789};
    const std::array<uint64_t, 2> b = {-uint64_t{t}, ~(x * uint64_t{0x9876543})};
    std::array<uint64_t, 4> r = {UINT64_MAX - t, UINT64_MAX};
    for (size_t i = 0; i < 2; ++i) {
      const Wide first = Wide{a[0]} * b[i] + r[i];
      const Wide second = Wide{a[1]} * b[i] + r[i + 1] + (first >> 64);
      std::ranges::copy(std::array<Wide, 3>{first, second, second >> 64}, r.begin() + i);
    }
    uint32_t sum = 0;
    for (const uint64_t word : r) sum = sum * 3 + word % 1000003;
    return sum;
  });
  EXPECT_GE(count_matches(kernels.ptx(), R"(madc\.hi[.c]*\.u32)"), 8) << kernels.ptx();
}

TEST(Tables, ThatALongLoopBuildsAreConstants) {
  Kernels kernels = idiom(R"(
    uint table[256];
    for (uint i = 0; i < 256; i++) {
      uint c = i;
      for (int k = 0; k < 8; k++) c = c & 1 ? 0xedb88320 ^ c >> 1 : c >> 1;
      table[i] = c;
    }
    out[t] = table[x & 255];)");
  check_words(kernels, [](uint32_t x, uint32_t) {
    uint32_t c = x & 255;
    for (int k = 0; k < 8; ++k) c = c >> 1 ^ (-(c & 1) & 0xedb88320);
    return c;
  });
  EXPECT_EQ(local_bytes(kernels), 0);
}

TEST(LoopDivision, AnInvariantDivisorBecomesAReciprocal) {
  Kernels kernels = idiom(R"(
    int d = x | 2; ulong e = (ulong)x * t + 1; uint r = x;
    for (uint i = 0; i < t; i++) r = r * 9 + (int)r / d + (int)r % d + r / (t + 1) + (ulong)r * r % e;
    out[t] = r;)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    const auto d = static_cast<int32_t>(x | 2);
    uint32_t r = x;
    for (uint32_t i = 0; i < t; ++i) {
      const auto s = static_cast<int32_t>(r);
      r = r * 9 + s / d + s % d + r / (t + 1) + uint64_t{r} * r % (uint64_t{x} * t + 1);
    }
    return r;
  });
  EXPECT_EQ(count_divisions_in_loops(kernels), 0);
}

TEST(LoopDivision, TheQuotientOfACounterIsCounted) {
  Kernels kernels = idiom(R"(
    uint r = 0;
    for (uint i = x / 2; i < x / 2 + 9; i++) r += i / (t + 1) ^ i % (t + 1);
    for (int i = 0; i < (int)t; i++) r ^= i / (-2 - (int)(x & 3));
    out[t] = r;)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    uint32_t r = 0;
    for (uint32_t i = x / 2; i < x / 2 + 9; ++i) r += i / (t + 1) ^ i % (t + 1);
    for (int i = 0; i < static_cast<int>(t); ++i) r ^= i / (-2 - static_cast<int>(x & 3));
    return r;
  });
  EXPECT_EQ(count_divisions_in_loops(kernels) + count_ops(kernels, Op::mul_high_u), 0);
}

TEST(WideDivision, AChainHasOneTest) {
  Kernels kernels = idiom(R"(
    long v = (long)(int)x << t % 3, d = in[t ^ 1] | 1, e = (long)t * in[t ^ 2] + 1;
    long a = v % d; v /= d;
    out[t] = a + v % e * 3 + v / e * 5;)");
  check_words(kernels, [](uint32_t x, uint32_t t) {
    const int64_t v = int64_t{static_cast<int32_t>(x)} << t % 3;
    const int64_t d = input_word(t ^ 1) | 1;
    const int64_t e = int64_t{t} * input_word(t ^ 2) + 1;
    return v % d + v / d % e * 3 + v / d / e * 5;
  });
  EXPECT_EQ(count_branches(kernels), 1);
}

TEST(Addresses, MoveByTheirStrides) {
  Kernels kernels = opencl(R"(
    kernel void k(global uint *out, global const uint *in, long across, long down, uint rows) {
      long i = get_local_id(0) + 1;
      _Pragma("nounroll") for (size_t j = 1; j < rows; j++)
        out[i - 1] += in[(i - 1) * across + j * down] + in[(i + 1) * across + j * down] * in[i * across + (j - 1) * down];
    })",
                           {.chips = {"sm_90", "gfx1100"}});
  const auto expected = generate<uint32_t>(threads, [](size_t t) {
    uint32_t sum = 0;
    for (size_t j = 1; j < 4; ++j)
      sum += input_word(t * 2 + j * 150) + input_word((t + 2) * 2 + j * 150) * input_word((t + 1) * 2 + (j - 1) * 150);
    return sum;
  });
  kernels.check("k", one_block, {out(expected), in(generate<uint32_t>(600, input_word)), int64_t{2}, int64_t{150}, 4U});
  EXPECT_EQ(count_ops_in_loops(kernels, Op::mul), 1);
  EXPECT_EQ(count_matches(kernels.ptx(), R"(setp\.\w+\.[su]64)"), 0) << "the counter is narrow";
}

TEST(Pressure, CheapValuesAreComputedAgainAfterACrowdedLoop) {
  const Source source{"test.cl", R"(
    kernel void k(global uint *out, global const uint *in) {
      uint t = get_local_id(0), a[100], near[8], r = 0;
      _Pragma("unroll") for (int i = 0; i < 8; i++) r ^= near[i] = t ^ (77 * i + 1);
      _Pragma("unroll") for (int i = 0; i < 100; i++) a[i] = in[i + t];
      for (uint n = 0; n < (t & 3); n++) { _Pragma("unroll") for (int i = 0; i < 100; i++) a[i] += a[(i + 1) % 100]; }
      _Pragma("unroll") for (int i = 0; i < 100; i++) r += a[i] * near[i & 7];
      out[t] = r + t;
    })"};
  const std::vector<Argument> arguments = {scratch<uint32_t>(threads), in(generate<uint32_t>(200, input_word))};
  const auto compile = [&](std::vector<std::string> disabled) {
    return compile_to_ir(source, {.passes = {.disabled = std::move(disabled), .verify = true}, .target = "gfx1100"});
  };
  const Module with = compile({});
  const Module without = compile({"recompute"});
  EXPECT_EQ(run_module(with, "k", one_block, arguments).buffers,
            run_module(without, "k", one_block, arguments).buffers);
  EXPECT_LE(Liveness(*with.functions.begin()).peak_pressure() + 8,
            Liveness(*without.functions.begin()).peak_pressure());
}

constexpr std::string_view calls_with_tables = R"(
  typedef struct { uint at[48]; } Table;
  __attribute__((noinline)) static uint by_address(const Table *table, uint i) { return table->at[i % 48]; }
  __attribute__((noinline)) static uint by_value(Table table, uint i) { return table.at[i % 47] + by_address(&table, i + 1); }
  __attribute__((noinline)) static uint changing(Table *table, uint i) { return table->at[i % 48]++; }
  kernel void lends(global uint *out, Table table) {
    uint t = get_local_id(0);
    out[t] = by_address(&table, t) + by_value(table, t);
  }
  kernel void changes(global uint *out, Table table) {
    uint t = get_local_id(0), first = changing(&table, t);
    out[t] = first + by_address(&table, t);
  })";

TEST(Arguments, AreReadInPlaceThroughCalls) {
  const Source source{"test.cl", std::string(calls_with_tables)};
  const execute::Argument table = execute::Aggregate{to_bytes(generate<uint32_t>(48, input_word))};
  const std::vector<Argument> lends = {
      out(generate<uint32_t>(
          threads, [](size_t t) { return input_word(t % 48) + input_word(t % 47) + input_word((t + 1) % 48); })),
      table};
  const std::vector<Argument> changes = {
      out(generate<uint32_t>(threads, [](size_t t) { return 2 * input_word(t % 48) + 1; })), table};
  for (const std::string target : {"sm_90", "sm_52", "gfx1100"}) {
    const CompileOptions options{.passes = {.verify = true}, .target = target};
    const Module module = compile_to_ir(source, options);
    const Runnable code = make_runnable(module, &find_chip(target), options);
    EXPECT_EQ(mismatches(run_code(code, "lends", one_block, lends), lends), "") << target;
    EXPECT_EQ(mismatches(run_code(code, "changes", one_block, changes), changes), "") << target;
    EXPECT_TRUE(module.functions[module.find_function("by_value")].slots.empty()) << target;
    EXPECT_EQ(module.functions[module.find_function("lends")].slots.empty(), target != "sm_52") << target;
  }
}

}  // namespace
}  // namespace heddle::test

// Accesses and atomics. Execution cannot show an ordering or a hint, so those are checked in the text.

#include <fmt/core.h>

#include <sstream>

#include "backend/lowered.h"
#include "ir/words.h"

namespace heddle::test {
namespace {

/// `body` has a global address in v0, and a generic one in v1.
std::string lower_body(std::string_view body, std::string_view chip) {
  const std::string ptx = lower(
      fmt::format("kernel @k(a: global, b: generic) exported {{\nb0(v0: global, v1: generic):\n {}\n ret\n}}", body),
      chip);
  EXPECT_TRUE(assembles(ptx)) << ptx;
  return ptx;
}

/// The names of the instructions that touch memory, in order.
std::string memory_instructions(std::string_view body, std::string_view chip = "sm_90") {
  std::istringstream lines(lower_body(body, chip));
  std::string names;
  for (std::string name; lines >> name;) {
    if (name.ends_with(';')) name.pop_back();
    for (const std::string_view start : {"ld.", "st.", "atom.", "fence.", "membar."}) {
      if (name.starts_with(start) && !name.starts_with("ld.param")) names += (names.empty() ? "" : " ") + name;
    }
  }
  return names;
}

std::string copy_with(std::string_view load, std::string_view store, std::string_view chip = "sm_90") {
  return memory_instructions(fmt::format("v2: b32 = load align 4 {} v0\n store align 4 {} v1, v2", load, store), chip);
}

TEST(Memory, VolatilityAndHintsReachTheOutput) {
  EXPECT_EQ(copy_with("volatile", "volatile"), "ld.volatile.global.b32 st.volatile.b32");
  EXPECT_EQ(copy_with("all_levels", "write_back"), "ld.global.ca.b32 st.wb.b32");
  EXPECT_EQ(copy_with("global_level", "global_level"), "ld.global.cg.b32 st.cg.b32");
  EXPECT_EQ(copy_with("streaming", "streaming"), "ld.global.cs.b32 st.cs.b32");
  EXPECT_EQ(copy_with("last_use", "write_through"), "ld.global.lu.b32 st.wt.b32");
  EXPECT_EQ(copy_with("fetch_again", ""), "ld.global.cv.b32 st.b32");
}

TEST(Memory, AnUnusedVolatileLoadStays) {
  EXPECT_EQ(memory_instructions("v2: b32 = load align 4 volatile v0"), "ld.volatile.global.b32");
}

TEST(Memory, InvariantLoadsAreNonCoherentWhereTheChipAllows) {
  EXPECT_EQ(copy_with("invariant", "", "sm_32"), "ld.global.nc.b32 st.b32");
  EXPECT_EQ(copy_with("invariant streaming", ""), "ld.global.cs.nc.b32 st.b32");
  EXPECT_EQ(copy_with("invariant", "", "sm_30"), "ld.global.b32 st.b32");
}

TEST(Memory, OrderingsAndScopesReachTheOutput) {
  EXPECT_EQ(copy_with("relaxed block", "relaxed system"), "ld.relaxed.cta.global.b32 st.relaxed.sys.b32");
  EXPECT_EQ(copy_with("acquire device", "release cluster"), "ld.acquire.gpu.global.b32 st.release.cluster.b32");
  EXPECT_EQ(copy_with("", "release cluster", "sm_80"), "ld.global.b32 st.release.gpu.b32");
  EXPECT_EQ(copy_with("sequential device", "sequential block"),
            "fence.sc.gpu ld.acquire.gpu.global.b32 fence.sc.cta st.release.cta.b32");
  EXPECT_EQ(memory_instructions("fence acquire_release block\n fence sequential system"),
            "fence.acq_rel.cta fence.sc.sys");
}

TEST(Memory, OldChipsOrderWithBarriers) {
  EXPECT_EQ(copy_with("acquire device", "release system", "sm_61"),
            "ld.volatile.global.b32 membar.gl membar.sys st.volatile.b32");
  EXPECT_EQ(copy_with("relaxed device", "sequential block", "sm_30"),
            "ld.volatile.global.b32 membar.cta st.volatile.b32 membar.cta");
}

TEST(Atomics, CarryWhatTheChipCanSay) {
  constexpr std::string_view body = "v2: b64 = atomic fadd align 8 acquire_release block v1, 0:b64";
  EXPECT_EQ(memory_instructions(body, "sm_70"), "atom.acq_rel.cta.add.f64");
  EXPECT_EQ(memory_instructions(body, "sm_60"), "membar.cta atom.cta.add.f64 membar.cta");
  EXPECT_EQ(memory_instructions(body, "sm_52"), "membar.cta ld.volatile.b64 atom.cas.b64 membar.cta");
}

uint64_t updated(AtomicOp op, unsigned width, uint64_t old, uint64_t value) {
  const bool is_less = sign_extend(old, width) < sign_extend(value, width);
  switch (op) {
    case AtomicOp::exchange: return value;
    case AtomicOp::add: return (old + value) & low_mask(width);
    case AtomicOp::bit_and: return old & value;
    case AtomicOp::bit_or: return old | value;
    case AtomicOp::bit_xor: return old ^ value;
    case AtomicOp::min_u: return std::min(old, value);
    case AtomicOp::min_s: return is_less ? old : value;
    case AtomicOp::max_u: return std::max(old, value);
    case AtomicOp::max_s: return is_less ? value : old;
    case AtomicOp::increment: return old >= value ? 0 : old + 1;
    case AtomicOp::decrement: return old == 0 || old > value ? value : old - 1;
    case AtomicOp::fadd: return float_bits(float_value(old, width) + float_value(value, width), width);
  }
  return 0;
}

/// Each thread updates its own element, next to those of the others, and keeps the old value.
template <typename Element>
void check_update(std::string_view operation, std::string_view extra_operand, bool is_local, const auto& model) {
  constexpr unsigned width = 8 * sizeof(Element);
  const std::vector<Element> samples = {0, 1, 0x3c, static_cast<Element>(0xc1ULL << (width - 8))};
  const auto olds = generate<Element>(16, [&](size_t index) { return samples[index % 4]; });
  const auto values = generate<Element>(16, [&](size_t index) { return samples[index / 4]; });
  const auto wanted = generate<Element>(16, [&](size_t index) { return model(olds[index], values[index]); });

  const std::string update = fmt::format(
      fmt::runtime(is_local
                       ? "v9: b{1} = load align {2} v6\n store align {2} s0, v9\n v10: b{1} = {0} align {2} s0, v8{3}\n"
                         "v11: b{1} = load align {2} s0\n store align {2} v6, v11"
                       : "v10: b{1} = {0} align {2} relaxed device v6, v8{3}"),
      operation, width, sizeof(Element), fmt::format(fmt::runtime(extra_operand), width));
  const std::string ptx = lower(fmt::format(R"(
kernel @k(memory: global, values: global) exported {{
  slot s0 copy size 8 align 8
b0(v0: global, v1: global):
  v3: b32 = special thread_x
  v4: b64 = zext v3
  v5: b64 = mul v4, {2}:b64
  v6: global = offset v0, v5
  v7: global = offset v1, v5
  v8: b{1} = load align {2} v7
  {0}
  store align {2} v7, v10
  ret
}})",
                                            update, width, sizeof(Element)),
                                "sm_30");
  const std::vector<Argument> arguments = {inout(olds, wanted), inout(values, olds)};
  EXPECT_EQ(mismatches(run_ptx(ptx, 16, arguments), arguments), "") << ptx;
  EXPECT_TRUE(assembles(ptx, "compute_90")) << ptx;
}

template <typename Element>
void check_updates() {
  for (const bool is_local : {false, true}) {
    for (size_t number = 0; number < words::atomic_ops.size(); ++number) {
      const auto op = static_cast<AtomicOp>(number);
      if (op == AtomicOp::fadd && sizeof(Element) == 1) continue;
      check_update<Element>(fmt::format("atomic {}", words::atomic_ops[number]), "", is_local,
                            [&](uint64_t old, uint64_t value) { return updated(op, 8 * sizeof(Element), old, value); });
    }
    check_update<Element>("compare_exchange", ", 77:b{}", is_local,
                          [](uint64_t old, uint64_t expected) { return old == expected ? 77 : old; });
  }
}

TEST(Atomics, OnBytes) { check_updates<uint8_t>(); }
TEST(Atomics, OnHalfWords) { check_updates<uint16_t>(); }
TEST(Atomics, OnWords) { check_updates<uint32_t>(); }
TEST(Atomics, OnDoubleWords) { check_updates<uint64_t>(); }

TEST(Atomics, ALoopLosesNoUpdate) {
  const std::string ptx =
      lower_body("v2: b64 = atomic fadd align 8 relaxed device v0, 0x3ff8000000000000:b64", "sm_50");
  EXPECT_TRUE(computes(ptx, 100, {out<double>({150}), scratch<int>(1)}));
}

TEST(Memory, EverySpaceIsReachedDirectlyAndGenerically) {
  const std::string ptx = lower(R"(
variable @table constant size 8 align 4 read_only bytes "0500000007000000"
variable @tile shared size 16 align 16
kernel @k(out: global, index: b64) exported {
  slot s0 pair size 8 align 8
b0(v0: global, v1: b64):
  v2: constant = offset @table, v1
  v3: b32 = load align 4 v2
  v4: generic = cast_space @table
  v5: b32 = load align 4 v4
  store align 8 s0, v3, v5
  v6: local = offset s0, v1
  v7: generic = cast_space v6
  v8: b32 = load align 4 v7
  store align 16 @tile, v3, 11, v8, 13
  v9: generic = cast_space @tile
  v10: shared = cast_space v9
  v11: shared = offset v10, v1
  v12: shared = offset v11, 4:b64
  v13: b32, v14: b32 = load align 8 v12
  v15: b32, v16: b32 = load align 8 @tile
  store align 16 v0, v13, v14, v15, v16
  ret
})");
  EXPECT_TRUE(contains(ptx, "[tile]"));
  EXPECT_TRUE(computes(ptx, 1, {out<int>({5, 13, 7, 11}), uint64_t{4}}));
}

TEST(Threads, ShuffleVoteAndMeet) {
  const std::string ptx = lower(R"(
kernel @k(out: global) exported {
b0(v0: global):
  v1: b32 = special thread_x
  v2: b32 = active_mask
  v3: b32, v4: pred = shuffle down v2, v1, 3, 31
  v5: b32 = vote ballot -1, v4
  warp_barrier -1
  barrier 0
  barrier 1, 64
  v6: b32 = barrier_reduce count 0, v4
  v7: b32 = special lane
  v8: b64 = zext v1
  v9: b64 = shl v8, 4
  v10: global = offset v0, v9
  store align 16 v10, v3, v5, v6, v7
  ret
})",
                                "sm_30");
  EXPECT_TRUE(contains(ptx, ".version 6.2"));
  const auto wanted = generate<uint32_t>(256, [](size_t index) {
    const size_t thread = index / 4;
    return std::array<size_t, 4>{thread % 32 < 29 ? thread + 3 : thread, 0x1fffffff, 58, thread % 32}[index % 4];
  });
  EXPECT_TRUE(computes(ptx, 64, {out(wanted)}));
}

}  // namespace
}  // namespace heddle::test

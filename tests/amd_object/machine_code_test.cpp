// The encoder against LLVM's assembler, and the passes that finish allocated code, on code written by hand.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>
#include <sstream>

#include "backend/amdhsa/emit.h"
#include "backend/amdhsa/encode.h"
#include "backend/amdhsa/forms.h"
#include "backend/amdhsa/pairs.h"
#include "backend/amdhsa/syntax.h"
#include "driver/files.h"
#include "driver/process.h"
#include "support/error.h"

namespace heddle::amdgpu {
namespace {

using enum Opcode;
using Code = std::vector<Instruction>;
using Lines = std::vector<std::string>;

Operand v(unsigned number, unsigned size = 1) { return Operand::fixed(reg::first_vector + number, size); }
Operand s(unsigned number, unsigned size = 1) { return Operand::fixed(number, size); }
Operand k(uint32_t bits) { return Operand::constant(bits); }
constexpr Operand vcc = Operand::fixed(reg::vcc);
constexpr Operand null = Operand::fixed(reg::null);

const Architecture& gfx11() { return architecture_of(find_chip("gfx1100")); }

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// How the sweep fills an instruction's operands.
enum class Shape : uint8_t { low, high, scalars, integer, floating, literal, tiny_literal, modified, count };

Operand constant_of(Shape shape, ValueKind kind) {
  const bool is_half = kind == ValueKind::f16 || kind == ValueKind::f16x2;
  if (shape == Shape::integer || shape == Shape::modified) return k(-7);
  if (kind == ValueKind::f64) {
    const uint32_t high = shape == Shape::floating ? 0xc0100000 : shape == Shape::literal ? 0x40140000 : 1;
    return {.value = high, .kind = Operand::Kind::high_constant, .size = 2};
  }
  if (shape == Shape::floating) return k(is_half ? 0x3118 : 0x3f000000);
  return k(shape == Shape::literal ? 0x12345678 : 0x3c00);
}

Operand source_of(const OpcodeInfo& about, size_t position, Shape shape, const Chip& chip) {
  const ValueKind kind = about.operands[position];
  const unsigned size = register_count(kind, chip.waves.wave_size);
  if (kind == ValueKind::mask) return s(shape == Shape::high && position < 3 ? 90 : reg::vcc, size);
  if (about.format == Format::smem) return position == 0 ? s(6, 2) : shape == Shape::low ? Operand() : s(99);
  const bool is_alu = is_scalar_alu(about.format) || is_vector_alu(about.format);
  if (is_alu && about.format != Format::sopk && position == 0 && shape >= Shape::integer)
    return constant_of(shape, kind);
  if (is_scalar_alu(about.format) || about.name == "v_writelane_b32" ||
      (is_alu && shape == Shape::scalars && position != 0)) {
    return s(4 * position + (shape == Shape::high ? 80 : 4), size);
  }
  const unsigned alignment = architecture_of(chip).vector_alignment;
  return v((5 * position + (shape == Shape::high ? 201 : 1)) / alignment * alignment, size);
}

void add_results(Instruction& instruction, Shape shape, const Chip& chip) {
  const OpcodeInfo& about = info(instruction.opcode);
  const bool may_drop_result = about.access == MemoryAccess::atomic && about.format != Format::ds;
  if (about.result == ValueKind::none || instruction.opcode == v_accvgpr_write_b32 ||
      (may_drop_result && shape == Shape::high))
    return;
  const unsigned size = register_count(about.result);
  const bool is_dropped = shape == Shape::literal && architecture_of(chip).has_null;
  const Operand mask = s(shape == Shape::high ? 88 : is_dropped ? reg::null : reg::vcc, chip.waves.wave_size / 32);
  const bool is_scalar =
      about.name.starts_with("s_") || about.name.starts_with("v_read") || about.name.starts_with("v_s_");
  const Operand value = is_scalar ? s(shape == Shape::high ? 64 : 16, size) : v(shape == Shape::high ? 250 : 20, size);
  instruction.result_storage = {about.result == ValueKind::mask ? mask : value,
                                about.has_mask_result ? mask : Operand()};
  instruction.result_count = about.has_mask_result ? 2 : 1;
}

void add_address_and_immediate(Instruction& instruction, Shape shape, const Architecture& architecture) {
  const OpcodeInfo& about = info(instruction.opcode);
  const bool is_signed =
      (about.format == Format::global || about.format == Format::scratch) && about.operand_count != 0;
  if (shape == Shape::high || shape == Shape::scalars)
    instruction.offset = is_signed ? ~architecture.largest_offset : 0x283;
  if (about.name.starts_with("s_sendmsg_rtn")) instruction.offset = 0x83;
  if (about.format == Format::sopp && about.name != "s_waitcnt") {
    std::string text;
    spell(instruction, architecture, text);
    if (text == about.name) instruction.offset = 0;
  }
  if (about.format == Format::sopk && about.name.starts_with("s_waitcnt")) instruction.operand_storage[0] = null;
  if (about.format >= Format::ds && about.operand_count == 0) instruction.offset = 0;
  if (about.format == Format::buffer || (about.format == Format::smem && about.operand_count == 0))
    instruction.offset = 0;
  if (!is_signed) return;
  Operand& base = instruction.operand_storage[instruction.operand_count++];
  if (shape == Shape::scalars || shape == Shape::literal) {
    base = s(10, about.format == Format::global ? 2 : 1);
    instruction.operand_storage[0].size = 1;
  }
  if (about.format == Format::scratch && shape >= Shape::floating) instruction.operand_storage[0] = {};
}

Instruction instance_of(Opcode opcode, Shape shape, const Chip& chip) {
  const OpcodeInfo& about = info(opcode);
  Instruction instruction(opcode, {}, {});
  instruction.operand_count = about.operand_count;
  for (size_t position = 0; position < about.operand_count; ++position) {
    instruction.operand_storage[position] = source_of(about, position, shape, chip);
  }
  if (const auto position = fixed_literal_of(opcode)) instruction.operand_storage[*position] = k(0x5678);
  if (opcode == s_setreg_imm32_b32) instruction.operand_storage[0] = k(5);
  add_results(instruction, shape, chip);
  add_address_and_immediate(instruction, shape, architecture_of(chip));
  if (shape != Shape::modified) return instruction;
  if (about.format > Format::ds) instruction.policy = about.access == MemoryAccess::atomic ? 2 : 3;
  if (is_vector_alu(about.format) && (is_float(about.operands[0]) || about.operands[0] == ValueKind::f16x2)) {
    instruction.negate = about.operands[1] == about.operands[0] ? 3 : 1;
    instruction.absolute = about.has_mask_result || about.operands[0] == ValueKind::f16x2 ? 0 : 1;
    instruction.clamp = is_float(about.result);
  }
  return instruction;
}

struct Sample {
  std::string text;
  std::vector<uint32_t> words;
};

/// For each sample, whether the assembler accepts it. The test fails for those to which it gives other bytes.
std::vector<bool> compare_with_assembler(const std::vector<Sample>& samples, std::string_view chip) {
  const TemporaryFolder folder;
  std::string text;
  for (const Sample& sample : samples) text += sample.text + '\n';
  write_file(folder / "sweep.s", text);
  const ProcessResult result = run_process(
      {find_on_path("llvm-mc-22"), "-triple=amdgcn-amd-amdhsa", fmt::format("-mcpu={}", chip), "-show-encoding"},
      folder / "sweep.s");
  std::vector<bool> is_accepted(samples.size(), true);
  for (const std::string& line : lines_of(result.errors)) {
    if (line.starts_with("<stdin>:") && line.find(" error: ") != std::string::npos) {
      is_accepted[std::stoul(line.substr(line.find(':') + 1)) - 1] = false;
    }
  }
  size_t position = 0;
  for (size_t index = 0; index < samples.size(); ++index) {
    if (!is_accepted[index]) continue;
    std::string bytes;
    for (const std::byte byte : std::as_bytes(std::span(samples[index].words))) {
      bytes += fmt::format("{}{:#04x}", bytes.empty() ? "" : ",", static_cast<int>(byte));
    }
    position = result.output.find("encoding: [", position) + std::string_view("encoding: [").size();
    EXPECT_EQ(bytes, result.output.substr(position, result.output.find(']', position) - position))
        << samples[index].text;
  }
  return is_accepted;
}

/// Only the emulator knows these. The machine IR has no halves of registers, scalar halves or third scalar operand.
bool is_inexpressible(const OpcodeInfo& about) {
  const std::set<std::string_view> names = {"v_mov_b16",   "v_swap_b16",       "s_fmaak_f32",
                                            "s_fmamk_f32", "s_set_gpr_idx_on", "v_accvgpr_mov_b32"};
  return names.contains(about.name) || (is_scalar_alu(about.format) && about.name.ends_with("f16")) ||
         (about.format == Format::buffer && about.access != MemoryAccess::none);
}

/// The parameter is a chip that has all the opcodes of its generation.
class Opcodes : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Chips, Opcodes, testing::Values("gfx942", "gfx1030", "gfx1150", "gfx1200"),
                         [](const auto& info) { return info.param; });

TEST_P(Opcodes, AllAgreeWithTheAssembler) {
  const Chip& chip = find_chip(GetParam());
  const Architecture& architecture = architecture_of(chip);
  constexpr auto shape_count = static_cast<size_t>(Shape::count);
  std::vector<Sample> samples;
  std::vector<std::pair<std::string_view, size_t>> origins;
  std::set<std::string_view> never_accepted;
  for (size_t number = 0; number < opcode_table.size(); ++number) {
    const OpcodeInfo& about = opcode_table[number];
    if (!about.form(architecture.generation).exists() || is_inexpressible(about)) continue;
    never_accepted.insert(about.name);
    for (size_t shape = 0; shape < shape_count; ++shape) {
      const Instruction instruction = instance_of(static_cast<Opcode>(number), static_cast<Shape>(shape), chip);
      Sample sample;
      try {
        encode(instruction, architecture, sample.words);
      } catch (const InternalError&) {
        continue;
      }
      spell(instruction, architecture, sample.text);
      samples.push_back(sample);
      origins.emplace_back(about.name, shape);
    }
  }
  // Some shapes do not suit some opcodes, but no opcode and no shape may escape that way.
  const size_t opcode_count = never_accepted.size();
  const std::vector<bool> is_accepted = compare_with_assembler(samples, chip.name);
  std::array<size_t, shape_count> accepted = {};
  for (size_t index = 0; index < samples.size(); ++index) {
    if (!is_accepted[index]) continue;
    never_accepted.erase(origins[index].first);
    ++accepted[origins[index].second];
  }
  EXPECT_EQ(never_accepted, std::set<std::string_view>());
  for (const size_t count : accepted) EXPECT_GT(count, opcode_count * (architecture.has_long_literals ? 9 : 6) / 10);
}

TEST(Encoding, EveryPairAgreesWithTheAssembler) {
  std::vector<Instruction> halves;
  for (size_t number = 0; number < opcode_table.size(); ++number) {
    const auto opcode = static_cast<Opcode>(number);
    if (paired_number(opcode)) halves.push_back(instance_of(opcode, Shape::low, find_chip("gfx1100")));
  }
  std::vector<Sample> samples;
  for (const Instruction& first : halves) {
    if (*paired_number(first.opcode) >= first_second_only) continue;
    for (Instruction second : halves) {
      second.result_storage[0] = v(133);
      second.operand_storage[0] = v(100);
      second.operand_storage[second.opcode == v_fmamk_f32 ? 2 : 1] = first.opcode == v_fmamk_f32 ? v(8) : v(9);
      if (second.opcode == v_mov_b32) second.operand_storage[1] = {};
      Instruction other = first;
      if (first.opcode == v_fmamk_f32) other.operand_storage[2] = v(second.opcode == v_fmamk_f32 ? 11 : 10);
      Sample& sample = samples.emplace_back();
      encode_pair(other, second, gfx11(), sample.words);
      spell_pair(other, second, gfx11(), sample.text);
    }
  }
  const std::vector<bool> is_accepted = compare_with_assembler(samples, "gfx1100");
  for (size_t index = 0; index < samples.size(); ++index) EXPECT_TRUE(is_accepted[index]) << samples[index].text;
}

TEST(Encoding, RefusesWhatDoesNotFit) {
  std::vector<uint32_t> words;
  EXPECT_THROW(encode({v_add3_u32, {v(0)}, {k(100), k(200), v(1)}}, gfx11(), words), InternalError);
  EXPECT_THROW(encode({global_load_b32, {v(0)}, {v(0, 2), {}}, 4096}, gfx11(), words), InternalError);
  EXPECT_THROW(encode({s_mov_b64, {s(0, 2)}, {Operand::constant(-100, 2)}}, gfx11(), words), InternalError);
  EXPECT_THROW(encode({s_mov_b32, {s(0)}, {v(0)}}, gfx11(), words), InternalError);
}

Instruction jump(Opcode opcode, uint32_t target) {
  Instruction instruction(opcode, {}, {});
  instruction.target = target;
  return instruction;
}

/// The instructions of a function's text once it is finished. A call is to the function itself.
Lines finished(const std::vector<Code>& blocks, float frequency = 1, bool is_kernel = true,
               std::string_view target = "gfx1100") {
  const Chip& chip = find_chip(target);
  MachineFunction function = {.chip = &chip, .name = "f", .is_kernel = is_kernel};
  for (const Code& code : blocks) {
    MachineBlock block = {.code = code, .frequency = frequency};
    if (!code.empty() && code.back().is_branch()) block.linear.successors.emplace_back(code.back().target);
    const bool is_last = function.blocks.size() + 1 == blocks.size();
    if (!is_last && (code.empty() || code.back().opcode != s_branch)) {
      block.linear.successors.emplace_back(function.blocks.size() + 1);
    }
    function.blocks.add(block);
  }
  MachineModule module;
  module.functions.add(function);
  finish_code(module, true);
  Lines lines;
  for (const std::string& line : lines_of(write_assembly(module, chip))) {
    if (line.starts_with('\t') && line[1] >= 'a') lines.push_back(line.substr(1));
  }
  return lines;
}

/// Each wait, after the number of other instructions before it.
Lines waits(const std::vector<Code>& blocks, bool is_kernel = true) {
  Lines found;
  size_t position = 0;
  for (const std::string& line : finished(blocks, 1, is_kernel)) {
    if (line.starts_with("s_waitcnt")) found.push_back(fmt::format("{} {}", position, line.substr(line.find(' ') + 1)));
    if (!line.starts_with("s_waitcnt") && !line.starts_with("s_clause")) ++position;
  }
  return found;
}

Instruction global(unsigned to) { return {global_load_b32, {v(to)}, {v(100, 2), {}}}; }
Instruction shared(unsigned to) { return {ds_load_b32, {v(to)}, {v(100)}}; }
Instruction use(Operand read) { return {v_not_b32, {v(99)}, {read}}; }
const Instruction scalar_load(s_load_b32, {s(5)}, {s(0, 2), {}});
const Instruction store(global_store_b32, {}, {v(100, 2), v(102), {}});
const Instruction all_loads(p_wait, {}, {}, event::loads);
const Instruction all_stores(p_wait, {}, {}, event::vector_store);

TEST(Waits, AreTheLoosestThatTheOrderAllows) {
  EXPECT_EQ(waits({{global(0), global(1), store, global(2), use(v(1)), use(v(0)), shared(3), use(v(2))}}),
            (Lines{"4 vmcnt(1)", "7 vmcnt(0)"}));
  EXPECT_EQ(waits({{shared(0), shared(1), global(2), use(v(0))}}), Lines{"3 lgkmcnt(1)"});
  EXPECT_EQ(waits({{shared(0), shared(1), scalar_load, use(v(0)), use(s(5))}}), Lines{"3 lgkmcnt(0)"});
  EXPECT_EQ(waits({{{flat_load_b32, {v(0)}, {v(100, 2)}}, global(1), use(v(0))}}), Lines{"2 vmcnt(0) lgkmcnt(0)"});
  EXPECT_EQ(waits({{global(99), use(v(0))}}), Lines{"1 vmcnt(0)"});
  Code many;
  for (unsigned index = 0; index < 70; ++index) many.push_back(global(index));
  many.push_back(use(v(0)));
  EXPECT_EQ(waits({many}), Lines{"70 vmcnt(62)"});
}

TEST(Waits, ServeTheNextFewInstructionsToo) {
  Code code = {global(0), global(1), global(2), use(v(0)), use(v(1))};
  code.insert(code.end(), 12, use(v(0)));
  code.push_back(use(v(2)));
  EXPECT_EQ(waits({code}), (Lines{"3 vmcnt(1)", "17 vmcnt(0)"}));
}

TEST(Waits, KeepAStoreBehindAScalarLoadOfMemoryThatMayChange) {
  Instruction invariant = scalar_load;
  invariant.is_invariant = true;
  EXPECT_EQ(waits({{scalar_load, store}}), Lines{"1 lgkmcnt(0)"});
  EXPECT_EQ(waits({{invariant, store}}), Lines{});
}

TEST(Waits, HoldOnEveryPath) {
  EXPECT_EQ(waits({{global(0), global(1), jump(s_cbranch_scc0, 3)}, {global(2)}, {}, {use(v(0))}}),
            Lines{"4 vmcnt(1)"});
  EXPECT_EQ(waits({{}, {use(v(0)), global(0), shared(1), shared(2), use(v(1)), jump(s_cbranch_scc0, 1)}, {}}),
            (Lines{"0 vmcnt(0)", "3 lgkmcnt(0)"}));
}

TEST(Waits, ForFencesStayWhileAnythingIsUnfinished) {
  EXPECT_EQ(waits({{all_loads, all_stores, use(v(0))}}), Lines{});
  EXPECT_EQ(waits({{store, global(0), all_loads, all_stores, use(v(0)), all_loads, all_stores}}),
            (Lines{"2 vmcnt(0)", "2 null, 0x0"}));
  EXPECT_EQ(waits({{{ds_store_b32, {}, {v(0), v(1)}}}, {all_loads}, {}}), Lines{"1 lgkmcnt(0)"});
  EXPECT_EQ(waits({{}, {all_stores, store, jump(s_cbranch_scc0, 1)}, {}}), Lines{"0 null, 0x0"});
}

TEST(Waits, LetOnlyStoresCrossCalls) {
  const Instruction call(p_call, {}, {});
  const Instruction back(p_return, {}, {s(0, 2)});
  EXPECT_EQ(waits({{store, global(0), call, all_loads, all_stores}}), (Lines{"2 vmcnt(0)", "3 null, 0x0"}));
  EXPECT_EQ(waits({{all_loads, all_stores, shared(0), back}}, false), (Lines{"0 null, 0x0", "1 lgkmcnt(0)"}));
}

TEST(Hazards, TranscendentalResultsAreWaitedForWhileNear) {
  const Instruction reciprocal(v_rcp_f32, {v(0)}, {v(1)});
  const Instruction root(v_sqrt_f32, {v(2)}, {v(1)});
  const Instruction other = use(v(1));
  EXPECT_EQ(waits({{reciprocal, other, other, other, other, other, use(v(0))}}), Lines{"6 0xfff"});
  EXPECT_EQ(waits({{reciprocal, other, other, other, other, other, other, use(v(0))}}), Lines{});
  EXPECT_EQ(waits({{reciprocal, root, use(v(0))}}), Lines{"2 0xfff"});
  EXPECT_EQ(waits({{reciprocal, root, root, use(v(0))}}), Lines{});
  EXPECT_EQ(waits({{reciprocal, store, use(v(0))}}), Lines{});
  EXPECT_EQ(waits({{}, {use(v(0)), reciprocal, jump(s_cbranch_scc0, 1)}, {}}), Lines{"0 0xfff"});
  EXPECT_EQ(waits({{reciprocal, {p_call, {}, {}}}}), Lines{"1 0xfff"});
}

TEST(Hazards, AMoveSeparatesAPermutationFromAWriteOfExec) {
  EXPECT_EQ(finished({{{v_cmpx_eq_u32, {Operand::fixed(reg::exec)}, {v(0), v(1)}},
                       {v_permlanex16_b32, {v(2)}, {v(3), s(0), s(1)}}}})[1],
            "v_mov_b32_e32 v3, v3");
}

/// The waits and the wait states of a block on a chip, each after the number of other instructions before it.
Lines pauses(std::string_view chip, const Code& code) {
  Lines found;
  size_t position = 0;
  for (const std::string& line : finished({code}, 1, true, chip)) {
    const bool pauses = line.starts_with("s_wait") || line.starts_with("s_nop");
    if (pauses) found.push_back(fmt::format("{} {}", position, line));
    if (!pauses && !line.starts_with("s_clause")) ++position;
  }
  return found;
}

TEST(Waits, FollowTheCountersOfTheChip) {
  const Code code = {global(0), store, scalar_load, shared(1), shared(2), {v_or_b32, {v(3)}, {v(0), v(1)}}};
  EXPECT_EQ(pauses("gfx1030", code), Lines{"5 s_waitcnt vmcnt(0) lgkmcnt(0)"});
  EXPECT_EQ(pauses("gfx1200", code), Lines{"5 s_wait_loadcnt_dscnt 0x1"});
  EXPECT_EQ(pauses("gfx942", code), (Lines{"1 s_nop 0x0", "5 s_waitcnt vmcnt(1) lgkmcnt(0)"}));
}

TEST(Hazards, WaitStatesAreFilledOrIdled) {
  const Instruction compare(v_cmp_eq_u32, {s(2, 2)}, {v(0), v(1)});
  const Instruction choose(v_cndmask_b32, {v(2)}, {v(0), v(1), s(2, 2)});
  EXPECT_EQ(pauses("gfx942", {compare, choose}), Lines{"1 s_nop 0x1"});
  EXPECT_EQ(pauses("gfx942", {compare, choose, use(v(0))}), Lines{"2 s_nop 0x0"});
  EXPECT_EQ(pauses("gfx942", {compare, choose, use(v(2))}), Lines{"1 s_nop 0x1"});
  EXPECT_EQ(pauses("gfx942", {compare, {global_load_b32, {v(0)}, {v(1), s(2, 2)}}}), Lines{"1 s_nop 0x4"});
  EXPECT_EQ(pauses("gfx942", {compare, {p_call, {}, {}}}), Lines{"1 s_nop 0x3"});
  EXPECT_EQ(pauses("gfx942", {global(0), global(100)}), Lines{"1 s_nop 0x0"});
}

TEST(Hazards, AScalarThatTheVectorUnitHasReadIsWaitedFor) {
  const Instruction write(s_mov_b32, {s(3)}, {k(1)});
  EXPECT_EQ(pauses("gfx1200", {write, use(s(3))}), Lines{});
  EXPECT_EQ(pauses("gfx1200", {use(s(2)), write, use(s(3))}), Lines{"2 s_wait_alu 0xff9e"});
  EXPECT_EQ(pauses("gfx1200", {use(s(2)), write, scalar_load, use(s(3))}), Lines{});
  EXPECT_EQ(pauses("gfx1200", {use(s(2)), write, {p_call, {}, {}}}), Lines{"2 s_wait_alu 0xff9e"});
}

TEST(Shortening, PicksTheShortestForm) {
  const std::vector<std::pair<Instruction, std::string>> cases = {
      {{v_sub_nc_u32, {v(0)}, {v(1), s(2)}}, "v_subrev_nc_u32_e32 v0, s2, v1"},
      {{v_cmp_lt_i32, {vcc}, {v(1), k(9)}}, "v_cmp_gt_i32_e32 vcc_lo, 9, v1"},
      {{v_cmp_lt_i32, {s(0)}, {v(1), v(2)}}, "v_cmp_lt_i32_e64 s0, v1, v2"},
      {{v_add_f16, {v(0)}, {v(1), v(128)}}, "v_add_f16_e64 v0, v1, v128"},
      {{v_add_f16, {v(0)}, {v(1), k(0x3c00)}}, "v_add_f16_e32 v0, 1.0, v1"},
      {{v_add_co_ci_u32, {v(0), null}, {v(1), k(0), vcc}}, "v_add_co_ci_u32_e32 v0, vcc_lo, 0, v1, vcc_lo"},
      {{v_fma_f32, {v(0)}, {v(1), s(2), v(0)}}, "v_fmac_f32_e32 v0, s2, v1"},
      {{v_fma_f32, {v(0)}, {v(1), v(2), k(0x40400000)}}, "v_fmaak_f32 v0, v1, v2, 0x40400000"},
      {{v_fma_f32, {v(0)}, {v(1), k(0x40400000), v(2)}}, "v_fmamk_f32 v0, v1, 0x40400000, v2"},
      {{v_fma_f32, {v(0)}, {v(1), k(0x40400000), s(2)}}, "v_fma_f32 v0, 0x40400000, v1, s2"},
      {{v_mov_b32, {v(0)}, {k(0x80000000)}}, "v_bfrev_b32_e32 v0, 1"},
      {{v_mov_b32, {v(0)}, {k(-40)}}, "v_not_b32_e32 v0, 39"},
      {{s_mov_b32, {s(0)}, {k(-100)}}, "s_movk_i32 s0, 0xff9c"},
      {{s_mov_b32, {s(0)}, {k(0xff00)}}, "s_bfm_b32 s0, 8, 8"},
      {{s_mov_b32, {s(0)}, {k(0x8001)}}, "s_mov_b32 s0, 0x8001"},
      {{s_add_u32, {s(0)}, {k(100), s(0)}}, "s_addk_i32 s0, 0x64"},
      {{s_mul_i32, {s(0)}, {s(0), k(100)}}, "s_mulk_i32 s0, 0x64"},
      {{s_cmp_lt_u32, {}, {k(0xffff), s(0)}}, "s_cmpk_gt_u32 s0, 0xffff"},
      {{s_cmp_lt_u32, {}, {s(0), k(-100)}}, "s_cmp_lt_u32 s0, 0xffffff9c"},
      {{s_cmp_lt_i32, {}, {s(0), k(0xffff)}}, "s_cmp_lt_i32 s0, 0xffff"},
      {{s_cmp_eq_u32, {}, {s(0), k(-100)}}, "s_cmpk_eq_i32 s0, 0xff9c"},
  };
  for (const auto& [instruction, text] : cases) EXPECT_EQ(finished({{instruction}}), Lines{text});
}

TEST(Shortening, KeepsFlagsThatAreStillNeeded) {
  EXPECT_EQ(finished({{{s_add_u32, {s(0)}, {s(0), k(100)}}, {s_addc_u32, {s(1)}, {s(1), k(0)}}}})[0],
            "s_add_u32 s0, s0, 0x64");
  EXPECT_EQ(finished({{{v_add_co_ci_u32, {v(0), null}, {v(1), v(2), vcc}}}, {use(vcc)}})[0],
            "v_add_co_ci_u32_e64 v0, null, v1, v2, vcc_lo");
}

TEST(Pairs, NeedIndependentHalvesInDifferentBanks) {
  const Instruction add(v_add_nc_u32, {v(0)}, {v(4), v(5)});
  EXPECT_EQ(finished({{add, {v_mul_f32, {v(1)}, {v(8), v(10)}}}}),
            Lines{"v_dual_mul_f32 v1, v10, v8 :: v_dual_add_nc_u32 v0, v4, v5"});
  for (const Instruction& second : Code{{v_mov_b32, {v(2)}, {v(7)}},
                                        {v_mov_b32, {v(1)}, {v(0)}},
                                        {v_mov_b32, {v(5)}, {v(7)}},
                                        {v_and_b32, {v(1)}, {v(6), v(7)}}}) {
    EXPECT_EQ(finished({{add, second}}).size(), 2);
  }
  EXPECT_EQ(finished({{{v_mov_b32, {v(0)}, {k(1000)}}, {v_mov_b32, {v(1)}, {k(1001)}}}}).size(), 2);
}

TEST(Hints, MarkRunsOfLoadsAndStallsInLoops) {
  EXPECT_EQ(finished({{global(0), global(1), global(2)}})[0], "s_clause 0x2");
  const Code chain = {use(v(0)), use(v(99)), use(v(0)), use(v(99))};
  EXPECT_EQ(finished({chain}).size(), 4);
  const Lines in_loop = finished({chain}, 8);
  ASSERT_EQ(in_loop.size(), 5);
  EXPECT_EQ(in_loop[1], "s_delay_alu 0xa1");
}

}  // namespace
}  // namespace heddle::amdgpu

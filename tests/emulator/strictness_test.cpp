// What the emulator refuses, and the nearest code that it accepts, in assembly.

#include <fmt/format.h>

#include <algorithm>

#include "emulator/llvm_code.h"

namespace heddle::test {
namespace {

/// Each kernel has a buffer of 256 zero bytes at s[4:5], four times its work-item's index in v1, 8 vector registers,
/// 256 bytes of LDS and 16 of scratch memory. It runs 64 work-items, and ends by storing v2 at v1 in the buffer.
struct Case {
  std::string_view code;    ///< With `|` between instructions.
  std::string_view fault;   ///< A part of it. Empty if there is none.
  uint32_t first_word = 0;  ///< Of the buffer, if there is no fault.
};

constexpr auto gfx1100_cases = std::to_array<Case>({
    // Waits.
    {"global_load_b32 v2, v1, s[4:5]", "v2 is read while global_load_b32 at 0x"},
    {"global_load_b32 v2, v1, s[4:5] | v_mov_b32 v2, 0", "v2 is overwritten"},
    {"global_load_b32 v2, v1, s[4:5] | s_waitcnt lgkmcnt(0)", "missing wait"},
    {"global_load_b32 v2, v1, s[4:5] | global_load_b32 v3, v1, s[4:5] | s_waitcnt vmcnt(1)", ""},
    {"global_load_b32 v3, v1, s[4:5] | global_load_b32 v2, v1, s[4:5] | s_waitcnt vmcnt(1)", "missing wait"},
    {"global_load_b32 v2, v1, s[4:5] | global_load_b32 v2, v1, s[4:5] | s_waitcnt vmcnt(0)", ""},
    {"global_load_b32 v2, v1, s[4:5] | ds_load_b32 v2, v1", "v2 is overwritten"},
    {"global_load_b32 v2, v1, s[4:5] | global_store_b32 v1, v1, s[4:5] | s_waitcnt vmcnt(1)", "missing wait"},
    {"s_load_b32 s6, s[0:1], 0 | s_load_b32 s7, s[0:1], 0 | s_waitcnt lgkmcnt(1) | v_mov_b32 v2, s6", "s6 is read"},
    {"v_mov_b32 v4, s4 | v_mov_b32 v5, s5 | flat_load_b32 v2, v[4:5] | s_waitcnt vmcnt(0)", "missing wait"},
    {"v_mov_b32 v4, s4 | v_mov_b32 v5, s5 | flat_load_b32 v2, v[4:5] | s_waitcnt vmcnt(0) lgkmcnt(0)", ""},
    {"ds_bpermute_b32 v2, v1, v1", "missing wait"},
    // Barriers.
    {"v_xor_b32 v3, 128, v1 | ds_store_b32 v1, v1 | s_barrier | ds_load_b32 v2, v3 | s_waitcnt 0", "passed a barrier"},
    {"v_xor_b32 v3, 128, v1 | ds_store_b32 v1, v1 | s_waitcnt 0 | s_barrier | ds_load_b32 v2, v3 | s_waitcnt 0", "",
     128},
    {"v_xor_b32 v3, 128, v1 | global_store_b32 v1, v1, s[4:5] | s_waitcnt 0 | s_barrier | global_load_b32 v2, v3, "
     "s[4:5]",
     "passed a barrier while global_store_b32"},
    {"global_store_b32 v1, v1, s[4:5] | s_barrier | global_load_b32 v2, v1, s[4:5] | s_waitcnt 0", ""},
    // Poison.
    {"v_add_nc_u32 v2, v1, v3", "undefined value in a store of 4 bytes at offset 0 of buffer 1"},
    {"v_mov_b32 v2, s9", "undefined value in a store"},
    {"v_cmpx_gt_u32 20, v1 | v_mov_b32 v2, 1 | s_mov_b32 exec_lo, -1", "thread (5, 0, 0)"},
    {"global_load_b32 v2, v3, s[4:5]", "an undefined value decides an address"},
    {"s_cbranch_scc1 0", "an undefined value decides a branch"},
    {"v_cmp_eq_u32 vcc_lo, 7, v3 | s_cbranch_vccz 0", "an undefined value decides a branch"},
    {"s_and_saveexec_b32 s6, s7", "an undefined value decides EXEC"},
    {"scratch_store_b32 off, v3, off | scratch_load_b32 v2, off, off | s_waitcnt 0", "undefined value in a store"},
    {"s_mov_b32 vcc_lo, -1 | v_cndmask_b32 v2, v3, 9, vcc_lo", "", 9},
    {"v_mad_u64_u32 v[2:3], null, 3, 4, v[1:2]", "", 12},
    {"v_add_nc_u16 v2, 5, 1 | v_and_b32 v2, 0xffff, v2", "", 6},
    {"v_writelane_b32 v3, 8, 2 | v_readlane_b32 s6, v3, 2 | v_mov_b32 v2, s6", "", 8},
    // Limits.
    {"v_mov_b32 v8, 0", "v8 is beyond the 8 vector registers"},
    {"s_mov_b32 m0, 6 | v_movreld_b32 v2, 0", "beyond the kernel's registers"},
    {"ds_store_b32 v1, v1 offset:4 | v_mov_b32 v2, 0", "out-of-bounds store of 4 bytes at offset 256 of LDS"},
    {"scratch_store_b32 off, v1, off offset:16", "offset 16 of scratch memory, which has 16 bytes"},
    {"global_load_b64 v[2:3], v1, s[4:5] | s_waitcnt 0", "at offset 252 of buffer 1, which has 256 bytes"},
    {"global_atomic_add_u32 v1, v1, s[4:5] offset:2", "misaligned atomic access"},
    {"s_load_b32 s6, s[4:5], 2", "misaligned load"},
    {"global_store_b32 v1, v1, s[0:1]", "of the kernel's arguments, which is read-only"},
    {"global_store_b32 v1, v1, s[4:5] | s_load_b32 s6, s[4:5], 8", "which this launch has written"},
    {"s_mov_b64 s[6:7], src_shared_base | v_mov_b32 v4, -4 | s_sub_u32 s7, s7, 1 | v_mov_b32 v5, s7 | "
     "flat_load_b32 v2, v[4:5] offset:4",
     "into or out of an aperture"},
    {"s_trap 2", "trap, in kernel 'k"},
    {"s_branch -1", "still running after the limit"},
    {"s_setpc_b64 s[4:5]", "the wave has left the code"},
    {"v_cubeid_f32 v2, v1, v1, v1", "the instruction is v_cubeid_f32 at 0x"},
    {".long 0xffffffff", "no instruction with the bytes ff ff ff ff"},
    // What LLVM seldom emits.
    {"v_mov_b32 v2, 1 | v_mov_b32 v3, 2 | v_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v3, v2 | v_lshl_or_b32 v2, v2, 4, v3",
     "", 0x21},
    {"v_mov_b32 v2, 1 | v_mov_b32 v3, 2 | v_swap_b32 v2, v3 | v_lshl_or_b32 v2, v2, 4, v3", "", 0x21},
    {"s_round_mode 1 | v_add_f32 v2, 1.0, 1", "", 0x3f800001},
    {"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0 | v_add_f32 v2, 1, 1", "", 0},
    {"v_add_f32 v2, 1, 1", "", 2},
    {"v_sqrt_f32 v2, 1", "", 0},
    {"s_call_b64 s[6:7], 1 | s_branch 2 | v_mov_b32 v2, 4 | s_setpc_b64 s[6:7]", "", 4},
    {"s_getreg_b32 s6, hwreg(HW_REG_SHADER_CYCLES) | s_min_u32 s6, s6, 1 | v_mov_b32 v2, s6", "", 1},
    {"s_mov_b64 s[6:7], src_private_base | v_mov_b32 v4, 8 | v_mov_b32 v5, s7 | flat_store_b32 v[4:5], v4 | "
     "scratch_load_b32 v2, v4, off | s_waitcnt 0",
     "", 8},
});

constexpr auto gfx1030_cases = std::to_array<Case>({
    {"global_load_dword v2, v1, s[4:5] | s_waitcnt lgkmcnt(0)", "missing wait"},
    {"scratch_store_dword off, v1, off", "an undefined value decides where scratch memory is"},
    {"s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s4 | s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s5 | scratch_store_dword "
     "off, v1, off",
     "not the wave's"},
    {"v_mov_b32 v2, 0x1234f678 | v_mov_b32_sdwa v2, sext(v2) dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1",
     "", 0xfff6f678},
    {"v_mov_b32 v2, 5 | v_mov_b32 v3, 0 | ds_write_b32 v1, v3 | ds_cmpst_b32 v1, v3, v2 | ds_read_b32 v2, v1 | "
     "s_waitcnt 0",
     "", 5},
});

constexpr auto gfx1200_cases = std::to_array<Case>({
    {"s_load_b32 s6, s[0:1], 0 | s_wait_dscnt 0 | v_mov_b32 v2, s6", "s6 is read"},
    {"ds_load_b32 v2, v1 | s_wait_kmcnt 0 | s_wait_loadcnt 0", "missing wait"},
    {"global_load_b32 v2, v1, s[4:5] | global_load_b32 v2, v1, s[4:5]", "v2 is overwritten"},
    {"global_load_b32 v2, v1, s[4:5] | global_inv | s_wait_loadcnt 1", ""},
    {"v_mov_b32 v2, 0 | s_barrier_signal -1", "never waited for"},
    {"s_barrier_wait -1", "not signalled"},
    {"v_mov_b32 v2, s2", "undefined value in a store"},
    {"s_mov_b32 s6, 2.0 | s_fmaak_f32 s6, s6, s6, 0x40400000 | s_cvt_u32_f32 s6, s6 | v_add_nc_u32 v2, s6, ttmp9", "",
     7},
});

constexpr auto gfx942_cases = std::to_array<Case>({
    {"global_load_dword v2, v1, s[4:5] | global_store_dword v1, v1, s[4:5] | s_waitcnt vmcnt(1)", ""},
    {"global_store_dword v1, v1, s[4:5] | global_load_dword v2, v1, s[4:5] | s_waitcnt vmcnt(1)", "missing wait"},
    {"s_mov_b32 s18, 0", "s18 is beyond the 18 scalar registers"},
    {".long 0x7e067080", "cannot start at v3"},  // v_mov_b64 v[3:4], 0
    {"v_mov_b32 v2, -1 | v_add_u16 v2, 5, v1", "", 5},
    {"v_accvgpr_write_b32 a1, 9 | v_mov_b32 v2, v5", "", 9},
    {"v_xor_b32 v3, 132, v1 | ds_bpermute_b32 v2, v3, v1 | s_waitcnt 0", "", 132},
});

/// What a chip spells in its own way.
struct Spelling {
  std::string_view chip;
  std::span<const Case> cases;
  std::string_view directives;
  std::string_view wait = "s_waitcnt lgkmcnt(0)";
  unsigned wave_size = 32;
};

constexpr auto spellings = std::to_array<Spelling>({
    {"gfx1100", gfx1100_cases, ".amdhsa_enable_private_segment 1\n.amdhsa_wavefront_size32 1"},
    {"gfx1030", gfx1030_cases, ".amdhsa_system_sgpr_private_segment_wavefront_offset 1\n.amdhsa_wavefront_size32 1"},
    {"gfx1200", gfx1200_cases, ".amdhsa_enable_private_segment 1\n.amdhsa_wavefront_size32 1", "s_wait_kmcnt 0"},
    {"gfx942", gfx942_cases, ".amdhsa_enable_private_segment 1\n.amdhsa_accum_offset 4", "s_waitcnt lgkmcnt(0)", 64},
});

std::string assembly(const Spelling& spelling) {
  const auto& [chip, cases, directives, wait, wave_size] = spelling;
  const bool has_old_names = chip == "gfx1030" || chip == "gfx942";
  std::string code;
  std::string metadata;
  for (size_t index = 0; index < cases.size(); ++index) {
    std::string body(cases[index].code);
    std::ranges::replace(body, '|', '\n');
    code +=
        fmt::format(R"(.text
      .globl k{0}
      .protected k{0}
      .p2align 8
      k{0}:
      s_load_{2} s[4:5], s[0:1], 0
      v_lshlrev_b32 v1, 2, v0
      {4}
      {1}
      global_store_{3} v1, v2, s[4:5]
      s_endpgm
      .rodata
      .p2align 6
      .amdhsa_kernel k{0}
      .amdhsa_user_sgpr_kernarg_segment_ptr 1
      .amdhsa_group_segment_fixed_size 256
      .amdhsa_private_segment_fixed_size 16
      {5}
      .amdhsa_float_denorm_mode_32 3
      .amdhsa_next_free_vgpr 8
      .amdhsa_next_free_sgpr 16
      .end_amdhsa_kernel
      )",
                    index, body, has_old_names ? "dwordx2" : "b64", has_old_names ? "dword" : "b32", wait, directives);
    metadata += fmt::format(
        "  - {{.name: k{0}, .symbol: k{0}.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8, .wavefront_size: "
        "{1},"
        " .group_segment_fixed_size: 256, .private_segment_fixed_size: 16, .sgpr_count: 16, .vgpr_count: 8,"
        " .max_flat_workgroup_size: 64, .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]}}\n",
        index, wave_size);
  }
  return code + ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.target: amdgcn-amd-amdhsa--" +
         std::string(chip) + "\namdhsa.kernels:\n" + metadata + "...\n.end_amdgpu_metadata\n";
}

void check_cases(const Spelling& spelling) {
  const std::span<const Case> cases = spelling.cases;
  const Runnable code = loadable(assemble_with_llvm(assembly(spelling), spelling.chip));
  const Launch launch = {.block = {64}, .instruction_limit = 1000};
  for (size_t index = 0; index < cases.size(); ++index) {
    const auto& [body, fault, first_word] = cases[index];
    SCOPED_TRACE(body);
    const std::string kernel = fmt::format("k{}", index);
    const std::string found = problems(code, kernel, launch, {scratch<uint32_t>(64)});
    if (fault.empty() && found.empty()) {
      EXPECT_EQ(run_code(code, kernel, launch, {scratch<uint32_t>(64)}).buffer<uint32_t>(0)[0], first_word);
    } else {
      EXPECT_TRUE(contains(found, fault.empty() ? "no fault" : fault));
    }
  }
}

TEST(Strictness, EachCaseFaultsOrGivesItsValue) { std::ranges::for_each(spellings, check_cases); }

}  // namespace
}  // namespace heddle::test

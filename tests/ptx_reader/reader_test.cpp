// What execution cannot show: attributes, locations and diagnostics.
#include "frontend/ptx/reader.h"

#include "instruction_check.h"
#include "ir/parse.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "support/error.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

Module read(const std::string& text) {
  Module module = read_ptx(preamble + text, "test.ptx");
  verify(module);
  return module;
}

/// The statements start on line 5.
std::string in_kernel(const std::string& statements) {
  return ".entry k(.param .u64 p) { .reg .b64 %rd<4>; .reg .b32 %r<4>; .reg .b16 %h; .reg .pred %p;\n" + statements +
         "\n}";
}

std::string diagnostic_for(const std::string& text) {
  try {
    read(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

using Table = std::vector<std::pair<std::string, std::string>>;

TEST(PtxReader, KeepsTheMemoryModelAndFloatControls) {
  const Table forms = {
      {"ld.global.nc.v2.f32 {%r0, %r1}, [%rd0];", "load align 8 invariant"},
      {"ld.volatile.shared.u16 %h, [%r0];", "load align 2 volatile"},
      {"ld.acquire.sys.u32 %r0, [%rd0];", "load align 4 acquire system"},
      {"ld.global.cv.u32 %r0, [%rd0];", "load align 4 fetch_again"},
      {"ld.global.L1::evict_last.L2::128B.u32 %r0, [%rd0];", "load align 4 evict_last prefetch_128"},
      {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];",
       R"(opaque_read ldmatrix.sync.aligned.m8n8.x1.shared.b16 "{$w}, $a")"},
      {"st.release.cluster.global.u32 [%rd0], 1;", "store align 4 release cluster"},
      {"st .global .wt .u32 [%rd0], 1;", "store align 4 write_through"},
      {"atom.add.u32 %r0, [%rd0], 1;", "atomic add align 4 relaxed device"},
      {"atom.acq_rel.cta.cas.b64 %rd1, [%rd0], 1, 2;", "compare_exchange align 8 acquire_release block"},
      {"red.add.noftz.f16 [%rd0], %h;", "atomic fadd align 2"},
      {"membar.sys;", "fence sequential system"},
      {"fence.gpu;", "fence acquire_release device"},
      {"mul.f32 %r0, %r1, %r2;", "fmul may_fuse undefined"},
      {"mul.rn.f32 %r0, %r1, %r2;", "fmul undefined"},
      {"div.full.ftz.f32 %r0, %r1, %r2;", "fdiv flush two_ulp"},
      {"mov.u64 %rd0, %clock64;", "b64 = clock"},
  };
  for (const auto& [statement, expected] : forms) EXPECT_TRUE(contains(print(read(in_kernel(statement))), expected));
}

const std::string declarations = R"(
.extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);
.extern .global .u32 later;
.global .u32 later = 0x0102;
.common .global .align 8 .u64 zeroed;
.extern .const .b8 elsewhere[3];
.visible .shared .f32 tile[4][2];
.weak .func (.param .f64 r) f(.param .align 2 .b8 s[6], .param .align 16 .b8 v[16]) { .shared .u8 tile; ret; }
.func g() { .shared .u16 tile; }
.entry k(.param .u64 .ptr.global.align 16 a, .param .u64 .ptr .align 1 b, .param .f32 c, .param .align 8 .b8 d[24])
.maxntid 128 .minnctapersm 2 .maxnreg 40 { ret; }
.entry exact() .reqntid 8, 4 { exit; }
)";

TEST(PtxReader, KeepsDeclarations) {
  const std::string text = print(read(declarations));
  for (const std::string line : {
           "variable @later global size 4 align 4 exported bytes \"02010000\"\n",
           "variable @zeroed global size 8 align 8 exported weak\n",
           "variable @elsewhere constant size 3 align 1 imported\n",
           "variable @tile shared size 32 align 4\n",
           "variable @tile$4 shared size 1 align 1\n",
           "variable @tile$5 shared size 2 align 2\n",
           "@f(s: b16 size 6 align 2, v: b64 size 16 align 16) returns (r: b64 float) exported weak {",
           "function @g() {",
           "@k(a: global align 16, b: generic, c: b32 float, d: parameter size 24 align 8) exported",
           "largest_block 128 1 1 blocks_per_multiprocessor 2 registers 40 {",
           "kernel @exact() exported required_block 8 4 1 {",
       }) {
    EXPECT_TRUE(contains(text, line));
  }
  EXPECT_EQ(count_matches(text, "vprintf"), 0);
  EXPECT_EQ(print(parse_ir(text, "test.hir")), text);
}

TEST(PtxReader, MarksTheLoopsThatMustNotBeUnrolled) {
  auto marked = [](const std::string& text) { return count_matches(print(read(text)), "unroll 1"); };
  const std::string plain = "again: add.u32 %r1, %r1, 1; @%p bra again;";
  const std::string pragma =
      "@%p bra head; bra head; head: $L__tmp0: .pragma \"nounroll\"; add.u32 %r0, %r0, 1; @%p bra head;";
  EXPECT_EQ(marked(in_kernel(plain + ".pragma \"used_bytes_mask 15\";")), 0);
  EXPECT_EQ(marked(in_kernel(plain + pragma)), 1);
  EXPECT_EQ(marked(".pragma \"nounroll\";" + in_kernel(plain + pragma)), 2);
}

TEST(PtxReader, TakesLocationsFromLocOrElseFromThePtx) {
  const Module module = read(in_kernel(R"(  abs.s32 %r0, %r0;
    .loc 1 10 5
    .loc 2 20 6, function_name $L__info_string0+4, inlined_at 1 10 5
    .loc 2 30 7, function_name $L__info_string1, inlined_at 2 20 6
    abs.s32 %r0, %r0;
    .loc 1 0 0
    abs.s32 %r0, %r0;)") + R"(
    .file 1 "main.cu", 1700000000, 42
    .file 2 "include" "lib.h"
    .section .debug_str { $L__info_string0: .b8 95,0 .b64 $L__func_begin0 .b32 .debug_abbrev+12 })");
  const Function& function = module.functions[FunctionId(0)];
  std::vector<std::string> places;
  for (const Value value : function.blocks[BlockId(1)].body) {
    Location location = function.location(value);
    places.push_back(module.position(location));
    while (location.inlined_at != 0) {
      location = function.call_sites[location.inlined_at - 1];
      places.back() += " in " + module.position(location);
    }
  }
  EXPECT_EQ(places, (std::vector<std::string>{
                        "test.ptx:5:3", "include/lib.h:30:7 in include/lib.h:20:6 in main.cu:10:5", "test.ptx:11:5"}));
}

TEST(PtxReader, RefusesByNameOnThePtxLine) {
  const Table refusals = {
      {"teleport.b32 %r0;", "1: error: the instruction 'teleport.b32'"},
      {"add.wide.s32 %r0, %r1, %r2;", "1: error: the instruction 'add.wide.s32'"},
      {"add.s32.s32 %r0, %r1, %r2;", "1: error: the instruction 'add.s32.s32'"},
      {"cvt.f32.s32 %r0, %r1;", "1: error: the instruction 'cvt.f32.s32'"},
      {".local .u32 x[2]; ld.local.u32 %r0, x[1];", "37: error: indexing an array by element"},
      {"ld.global.u32 %r0, [%r1];", "21: error: a 32-bit global or generic address"},
      {".reg .b256 wide;", "6: error: a declaration with '.b256'"},
  };
  for (const auto& [statement, refusal] : refusals) {
    EXPECT_EQ(diagnostic_for(in_kernel(".loc 1 99 1\n" + statement)), "test.ptx:6:" + refusal + " is not supported");
  }
}

TEST(PtxReader, DiagnosesMalformedStatements) {
  const Table faults = {
      {"add.s32 %r0, %r1, %r4;", "5:19: error: '%r4' is not declared"},
      {"add.s32 %r0, %r1;", "5:1: error: too few operands for 'add.s32'"},
      {"neg.s32 %r0, %r1, %r2;", "5:19: error: too many operands for 'neg.s32'"},
      {"neg.s32 %r0, %rd1;", "5:14: error: '%rd1' is 64 bits wide, but this operand of 'neg.s32' must be 32 bits wide"},
      {"call %rd0, p;", "5:12: error: expected the prototype or the targets of the indirect call"},
      {"nanosleep.u32 %r4;", "5:15: error: '%r4' is not a register"},
      {"ld.u32 %h, [%rd0];", "5:8: error: '%h' is 16 bits wide, but this operand of 'ld.u32' must be 32 bits wide"},
      {"neg.s32 7, %r1;", "5:9: error: expected a register to write"},
      {"neg.s32 %r0, 1.5;", "5:14: error: the constant does not suit 'neg.s32'"},
      {"neg.s32 %r0, 0x;", "5:14: error: malformed number '0x'"},
      {"neg.s32 %r0, 1 / 0;", "5:16: error: division by zero in a constant expression"},
      {"ld.v2.u32 {%r0}, [%rd0];", "5:11: error: expected a vector of length 2"},
      {"ld.param.u64 %rd0, [p+4];", "5:21: error: the access is outside the parameter 'p'"},
      {"st.param.u64 [p], 0;", "5:15: error: the input parameter 'p' cannot be written"},
      {".local .u32 x; ld.shared.u32 %r0, [x];", "5:36: error: 'x' is in another state space"},
      {"@%r0 ret;", "5:2: error: '%r0' is not a predicate register"},
      {"{ inner: } bra inner;", "5:16: error: the label 'inner' is not defined"},
      {"twice: twice:", "5:8: error: the label 'twice' is already defined"},
      {".reg .b32 %h;", "5:11: error: '%h' is already declared"},
      {"ret", "6:1: error: expected a value, found '}'"},
      {"/* ret;", "5:1: error: the comment is never closed"},
      {"\x80", "5:1: error: stray byte 128 in PTX"},
      {".global .u8 x[1] = {1, 2};", "5:24: error: too many initial values"},
      {".local .u64 x[0x4000000000000000];", "5:13: error: 'x' is too large"},
      {std::string(100'000, '{'), "5:256: error: scopes are nested too deeply: the limit is 256"},
      {"neg.s32 %r0, " + std::string(100'000, '('),
       "5:79: error: the expression is nested too deeply: the limit is 64"},
  };
  for (const auto& [statement, fault] : faults) EXPECT_EQ(diagnostic_for(in_kernel(statement)), "test.ptx:" + fault);
  EXPECT_EQ(diagnostic_for(".func f(.param .b64 x) {}" + in_kernel("call f, (%r0);")),
            "test.ptx:5:10: error: '%r0' does not match the parameter 'x'");
  EXPECT_THROW(read_ptx("", "test.ptx"), InputError);
}

TEST(PtxReader, DamagedTextIsAcceptedOrDiagnosed) {
  const std::string text = declarations + in_kernel(R"(
    .global .u64 both[2][1] = {{generic(later)+4}, {0xff(9)}};
    .reg .v2 .b32 v; .local .b8 depot[8];
    ld.param.v2.u32 v, [p]; mov.b64 %rd0, {v.x, v.y}; cvta.local.u64 %rd1, depot;
  list: .branchtargets a, b; a: @!%p brx.idx %r0, list;
  b: { .param .b8 x[6]; .param .b8 y[16]; .param .b64 z; st.param.b8 [x+1], 2; call (z), f, (x, y); }
    setp.lt.and.f32 %p|_, %r0, 1e-3, !%p; @%p bra a;)")
                                              .replace(7, 1, "other");
  ASSERT_EQ(diagnostic_for(text), "");
  for (size_t position = 0; position < text.size(); ++position) {
    for (const std::string& damaged : {text.substr(0, position), std::string(text).erase(position, 1),
                                       std::string(text).replace(position, 1, "8")}) {
      const std::string diagnostic = diagnostic_for(damaged);
      EXPECT_TRUE(diagnostic.empty() || diagnostic.starts_with("test.ptx:")) << diagnostic;
    }
  }
}

}  // namespace
}  // namespace heddle::test

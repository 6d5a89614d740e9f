#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir/print.h"
#include "ir_text.h"

namespace heddle {
namespace {

constexpr std::string_view every_form = R"(heddle-ir

variable @table constant size 16 align 8 exported read_only bytes "0102ff"
  relocation 8 @"odd \22name\22" -4 generic
variable @"odd \22name\22" global size 4 align 4
variable @twin#2 shared size 0 align 16 imported
variable @twin#3 shared size 64 align 1

kernel @main(out: global align 16 restrict, pair: parameter size 8 align 4, scale: b32 float) exported required_block 32 1 1 largest_block 64 2 1 blocks_per_multiprocessor 2 registers 40 {
  slot s0 "" size 8 align 4
b0(v0: global, v1: parameter, v2: b32):
  copy align 4 source_align 4 s0, v1, 8:b64
  v10: b32, v11: b32 = load align 8 invariant streaming @table
  v7: b32 = special thread_x
  v12: b32 = fadd may_fuse flush toward_zero v2, 0x3f800000
  v13: pred = fcmp ult v12, v10
  v14: b32, v15: pred = shuffle butterfly -1, v11, 1, 31
  v16: b32 = vote ballot -1, v15
  v17: b32 = atomic increment align 4 acquire_release device @twin#2, v16
  v18: b32 = barrier_reduce count 0, true
  v19: b16 = select false, undefined:b16, -2:b16
  fence sequential system
  branch v13, b1(v7), b2
b1(v20: b32): unroll 4
  v21: b32 = add nsw nuw v20, 1
  v22: b64, v23: b64 = call @helper v21, 0:generic
  store align 16 volatile v0, v22, v23
  v24: pred = lt_u v21, v14
  branch v24, b1(v21), b2
b2:
  store @twin#3, 7:b8
  ret
}

function @helper(count: b32, place: generic) returns (result: b64 size 16 align 8) never_inline {
b0(v0: b32, v1: generic):
  v2: pred = eq v0, 0
  branch v2, b1, b2
b1:
  trap
b2:
  ret 1:b64, 0x123456789:b64
}

function @elsewhere() imported
)";

TEST(TextIr, PrintsWhatItParsed) { EXPECT_EQ(print(parse_ir(every_form, "test.hir")), every_form); }

TEST(TextIr, ReadsTheMeaningOfEachWord) {
  const Module module = parse_ir(every_form, "test.hir");
  const Variable& table = module.variables[VariableId(0)];
  EXPECT_EQ(table.initial_bytes, (std::vector<uint8_t>{1, 2, 255}));
  EXPECT_EQ(module.variables[table.relocations.at(0).target].name, "odd \"name\"");
  EXPECT_EQ(table.relocations.at(0).addend, -4);

  const Function& main = module.functions[module.find_function("main")];
  EXPECT_EQ(main[Value(12)].flags, flag::may_fuse | flag::flush | flags_of(Rounding::toward_zero));
  EXPECT_EQ(main[Value(13)].immediate(), outcome::unordered | outcome::less);
  EXPECT_EQ(main[Value(17)].access().atomic, AtomicOp::increment);
  EXPECT_EQ(main[Value(17)].access().scope, Scope::device);
  EXPECT_EQ(main[main.operand(Value(17), 0)].immediate(), 2);
  EXPECT_TRUE(main.is_constant(main.operand(Value(19), 2), 0xfffe));
  EXPECT_EQ(module.position(main.location(Value(7))), "test.hir:14:3");
}

TEST(TextIr, PrintsBrokenCode) {
  Module module;
  Function& function = module.functions[module.functions.add({})];
  Builder builder(function, function.add_block());
  builder.emit(Op::add, Type::b32, {Value(), builder.read_variable(3, Type::b32)});
  EXPECT_EQ(print(module, function),
            "function @\"\"() {\nb0:\n  v0: b32 = read_variable #3\n  v1: b32 = add ?, v0\n  unreachable\n}\n");
}

TEST(TextIr, SkipsCommentsAndEmptyLines) {
  EXPECT_EQ(diagnostic_for("; A kernel.\nkernel @k() { ; It does nothing.\n\nb0:\n  ; Not even this.\n  ret\n}"), "");
}

TEST(TextIr, ErrorsHavePositions) {
  auto in_body = [](const std::string& line) { return diagnostic_for("kernel @k() {\nb0:\n" + line + "\nret\n}\n"); };
  EXPECT_EQ(in_body("v1: b32 = plus 1, 2"), "test.hir:4:11: error: expected an op or a terminator, found 'plus'");
  EXPECT_EQ(in_body("v1: b32 = add 1, v9"), "test.hir:4:18: error: 'v9' is not defined");
  EXPECT_EQ(in_body("v1: b8 = abs 256:b8"), "test.hir:4:14: error: the constant does not fit its type");
  EXPECT_EQ(in_body("v1: b32 = abs 1\nv1: b32 = abs 2"), "test.hir:5:1: error: 'v1' is defined twice");
  EXPECT_EQ(in_body("v4000000000: b32 = abs 1"), "test.hir:4:1: error: too many ids are skipped");
  EXPECT_EQ(in_body("v1: b32, v3: b32 = load 0:global"),
            "test.hir:4:10: error: an instruction's results must have consecutive ids");
  EXPECT_EQ(in_body("store align 3 0:global, 1"), "test.hir:4:13: error: an alignment must be a power of two");
  EXPECT_EQ(in_body("call @missing"), "test.hir:4:6: error: '@missing' is not declared");
  EXPECT_EQ(in_body("ret\nb2:"), "test.hir:5:1: error: expected 'b1'");
  EXPECT_THROW(parse_ir("kernel @k()", "test.hir"), InputError);
}

TEST(TextIr, DamagedTextIsAcceptedOrDiagnosed) {
  const std::string text(every_form.substr(every_form.find('\n') + 1));
  size_t rejected = 0;
  for (size_t position = 0; position < text.size(); ++position) {
    for (const std::string& damaged : {text.substr(0, position), std::string(text).erase(position, 1),
                                       std::string(text).replace(position, 1, "9")}) {
      const std::string diagnostic = diagnostic_for(damaged);
      EXPECT_TRUE(diagnostic.empty() || diagnostic.starts_with("test.hir:")) << diagnostic;
      rejected += diagnostic.empty() ? 0 : 1;
    }
  }
  EXPECT_GT(rejected, 2 * text.size());
}

}  // namespace
}  // namespace heddle

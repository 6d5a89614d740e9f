#include "ir/verify.h"

#include <gtest/gtest.h>

#include "ir/builder.h"
#include "ir_text.h"

namespace heddle {
namespace {

std::string kernel(const std::string& code) {
  return "function @twice(x: b32) returns (y: b32) imported\n"
         "kernel @k(p: global, n: b32, s: parameter size 8) {\n"
         "b0(v0: global, v1: b32, v2: parameter):\n" +
         code + "\n}\n";
}

testing::AssertionResult is_rejected(const std::string& text, std::string_view reason) {
  const std::string diagnostic = diagnostic_for(text);
  if (diagnostic.find(reason) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text << "gave: " << diagnostic;
}

TEST(Verifier, ChecksTypesAgainstTheOpTable) {
  const std::vector<std::pair<std::string, std::string>> right_and_wrong = {
      {"v5: b32 = add v1, 1", "v5: b32 = add v1, 1:b64"},
      {"v5: b32 = abs v1", "v5: b32 = abs v1, v1"},
      {"v5: pred = bit_and true, false", "v5: pred = add true, false"},
      {"v5: b64 = shl 1:b64, v1", "v5: b64 = shl 1:b64, 1:b64"},
      {"v5: global = select true, v0, v0", "v5: global = select v1, v0, v0"},
      {"v5: pred = eq v1, v1", "v5: pred = eq v0, v0"},
      {"v5: b8 = zext true", "v5: b32 = zext v1"},
      {"v5: b16 = trunc v1", "v5: pred = trunc v1"},
      {"v5: b32 = popcount 1:b64", "v5: b64 = popcount 1:b64"},
      {"v5: global = offset v0, 4:b64", "v5: global = offset v0, 4"},
      {"v5: generic = cast_space v0", "v5: shared = cast_space v0"},
      {"v5: b16 = fadd 0:b16, 0:b16", "v5: b8 = fadd 0:b8, 0:b8"},
      {"v5: b32 = sin v1", "v5: b64 = sin 0:b64"},
      {"v5: b32, v6: b32 = load v0", "v5: b32, v6: b64 = load v0"},
      {"v5: global = load v0", "v5: pred = load v0"},
      {"store v0, v1, v1", "store v0, v1, 0:b8"},
      {"store v0, v0", "store v0"},
      {"v5: b32 = atomic add v0, v1", "atomic add v0, v1"},
      {"v5: b32 = compare_exchange v0, v1, 0", "v5: b32 = compare_exchange v0, v1"},
      {"fill v0, 0:b8, 4:b64", "fill v0, 0, 4:b64"},
      {"copy v0, v2, 8:b64", "copy v0, v2, 8"},
      {"barrier 0, 64", "barrier"},
      {"v5: b32 = vote ballot -1, true", "v5: b32 = vote all -1, true"},
      {"v5: b32, v6: pred = shuffle up -1, v1, 1, 0", "v5: b32 = shuffle up -1, v1, 1, 0"},
      {"v5: b32 = call @twice v1", "v5: b32 = call @twice v0"},
      {"v5: b32 = call @twice 0", "call @twice 0"},
  };
  for (const auto& [right, wrong] : right_and_wrong) {
    EXPECT_EQ(diagnostic_for(kernel(right + "\nret")), "");
    EXPECT_TRUE(
        is_rejected(kernel(wrong + "\nret"), "test.hir:5:1: error: invalid IR in 'k', b0: the types do not fit"));
  }
}

TEST(Verifier, KeepsParameterAddressesInSight) {
  EXPECT_EQ(diagnostic_for(kernel("v5: parameter = offset v2, 4:b64\nv6: b32 = load v5\nret")), "");
  for (const std::string use : {"v5: b64 = to_integer v2", "store v2, 0", "store v0, v2", "copy v2, v0, 8:b64",
                                "v5: generic = cast_space v2", "jump b1(v2)\nb1(v5: parameter):"}) {
    EXPECT_TRUE(is_rejected(kernel(use + "\nret"), "a parameter address is only offset"));
  }
  EXPECT_TRUE(is_rejected(kernel("v5: parameter = load v0\nret"), "only an offset makes a parameter address"));
}

TEST(Verifier, ChecksEdgesReturnsAndSignatures) {
  EXPECT_TRUE(is_rejected(kernel("jump b1(v1)\nb1(v5: b64):\nret"), "do not match the parameters of b1"));
  EXPECT_TRUE(is_rejected(kernel("jump b7"), "an edge leads to no block"));
  EXPECT_TRUE(is_rejected(kernel("branch v1, b1, b1\nb1:\nret"), "the condition is not a predicate"));
  EXPECT_TRUE(is_rejected(kernel("ret v1"), "the returned values do not match"));
  EXPECT_TRUE(is_rejected("kernel @k(n: b32) {\nb0:\nret\n}", "do not match the signature"));
  EXPECT_TRUE(is_rejected("function @f(n: b16) imported", "narrower than 32 bits"));
  EXPECT_TRUE(is_rejected("function @f(s: b32 size 6) imported", "not a whole number of values"));
  EXPECT_TRUE(is_rejected("function @f()", "without blocks"));
  EXPECT_TRUE(is_rejected("variable @v global size 1 bytes \"0102\"", "larger than it is"));
  EXPECT_TRUE(is_rejected("variable @v global size 8\nrelocation 4 @v 0", "out of bounds"));
}

TEST(Verifier, RequiresNormalForm) {
  EXPECT_TRUE(is_rejected(kernel("ret\nb1:\nret"), "unreachable or not in reverse post-order"));
  EXPECT_TRUE(is_rejected(kernel("jump b2\nb1:\nret\nb2:\njump b1"), "unreachable or not in reverse post-order"));
  EXPECT_TRUE(is_rejected("kernel @k() {\nb0:\njump b0\n}", "leads to the entry block"));
  EXPECT_TRUE(is_rejected(kernel("branch true, b1, b2\nb1:\njump b2\nb2:\njump b1"), "does not dominate its source"));
  EXPECT_TRUE(is_rejected(kernel("jump b1\nb1:\nbranch true, b3, b2\nb2:\nret\nb3:\njump b1"), "not contiguous"));
  // The outer loop's latch comes before the end of the inner loop.
  EXPECT_EQ(
      diagnostic_for(kernel("jump b1\nb1:\njump b2\nb2:\nbranch true, b1, b3\nb3:\nbranch true, b2, b4\nb4:\nret")),
      "");
}

TEST(Verifier, RequiresDefinitionsToDominateUses) {
  EXPECT_TRUE(is_rejected(kernel("v5: b32 = abs v5\nret"), "v5 does not dominate"));
  EXPECT_TRUE(is_rejected(kernel("v5: b32 = abs v6\nv6: b32 = abs v1\nret"), "v6 does not dominate"));
  EXPECT_TRUE(is_rejected(kernel("branch true, b1, b2\nb1:\nv5: b32 = abs v1\njump b2\nb2:\nstore v0, v5\nret"),
                          "v5 does not dominate"));
}

TEST(Verifier, FindsWhatTextCannotSay) {
  auto complaint = [](void (*damage)(Builder&)) -> std::string {
    Module module = parse_ir("heddle-ir\nkernel @k() {\nb0:\nv0: b32 = abs 1\nret\n}", "test.hir");
    Builder builder(module.functions[FunctionId(0)], entry_block);
    damage(builder);
    EXPECT_THROW(verify(module, builder.function()), InternalError);
    return find_violation(module).value_or(Violation()).message;
  };
  EXPECT_EQ(complaint([](Builder& b) { b.place(Value(0)); }),
            "invalid IR in 'k', b0: a value is listed twice: v0: b32 = abs 1");
  EXPECT_EQ(complaint([](Builder& b) { b.write_variable(0, Value(0)); }),
            "invalid IR in 'k', b0: a mutable variable is left: write_variable #0 v0");
  EXPECT_EQ(complaint([](Builder& b) {
              b.function().blocks[entry_block].body.clear();
              b.unary(Op::abs, Value(0));
            }),
            "invalid IR in 'k', b0: v0 is used but no block lists it: v2: b32 = abs v0");
}

}  // namespace
}  // namespace heddle

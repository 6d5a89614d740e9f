// What an OpenCL platform asks of the compiler: objects, linking, logs, kernels' descriptions and global offsets.
#include "driver/objects.h"

#include "support/error.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

std::string object_of(std::string_view source, std::vector<OpenclHeader> headers = {}) {
  std::string log;
  return compile_opencl({.source = source, .path = "test.cl", .headers = std::move(headers)}, log);
}

/// Runs the kernel `k` as optimised IR, and as PTX that is read back.
void check(const std::string& object, const Launch& launch, const std::vector<Argument>& arguments) {
  const Module module = load_object(object, {.passes = {.verify = true}, .has_global_offsets = true}).module;
  EXPECT_EQ(mismatches(run_module(module, "k", launch, arguments), arguments), "");
  const std::string text = compile_to_ptx(module, find_chip("sm_90"), {});
  EXPECT_TRUE(assembles(text));
  ptx(text, {.assembles = false}).check("k", launch, arguments);
}

template <typename Action>
std::string error_from(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

TEST(OpenClObjects, GlobalOffsetsComeFromTheLaunch) {
  const std::string object = object_of(R"(
    __attribute__((noinline)) ulong4 along(uint d) {
      return (ulong4)(get_global_id(d), get_global_offset(d), get_global_size(d), get_work_dim());
    }
    kernel void k(global ulong4 *out, uint d) { if (get_global_id(0) == 15) *out = along(d); })");
  constexpr uint64_t far = (uint64_t{3} << 32) + 0x80000000;
  const Launch launch{.grid = {2}, .block = {4}, .global_offset = {10, far, 7}, .dimensions = 3};
  check(object, launch, {out<uint64_t>({15, 10, 8, 3}), 0});
  check(object, launch, {out<uint64_t>({far, far, 1, 3}), 1});
  check(object, launch, {out<uint64_t>({7, 7, 1, 3}), 2});
  check(object, launch, {out<uint64_t>({0, 0, 1, 3}), 3});
}

TEST(OpenClObjects, OrdinaryCodeHasNoOffsets) {
  Kernels kernels = opencl("kernel void k(global int *out) { out[get_global_id(0)] = get_global_offset(0) + 1; }");
  kernels.check("k", {.block = {2}, .global_offset = {5}}, {out<int>({1, 1})});
  EXPECT_EQ(count_matches(kernels.ptx(), R"(\.const)"), 0U);
}

TEST(OpenClObjects, LinkInStages) {
  const std::string library = link_objects(std::array{
      object_of("static int own(void) { return 1; } constant int base = 100; int one(void) { return own(); }"),
      object_of("static int own(void) { return 20; } int one(void); int two(void) { return own() + one(); }")});
  const std::string user = object_of(R"(
    extern constant int base;
    int two(void);
    kernel void k(global int *out) { *out = base + two(); })");
  check(link_objects(std::array{user, library}), {}, {out<int>({121})});
  EXPECT_TRUE(read_object(library, true).kernels.empty());
  EXPECT_TRUE(contains(error_from([&] { read_object(user, true); }), "is not defined"));
  EXPECT_TRUE(contains(error_from([&] { link_objects(std::array{library, library}); }), "multiply defined"));
}

TEST(OpenClObjects, AKernelMayCallOneInAnotherObject) {
  check(link_objects(std::array{
            object_of("kernel void inner(global int *out, int x); kernel void k(global int *out) { inner(out, 4); }"),
            object_of("kernel void inner(global int *out, int x) { *out = x; }")}),
        {}, {out<int>({4})});
}

TEST(OpenClObjects, HeadersAreInMemory) {
  check(object_of("#include <lib/a.h>\nkernel void k(global int *out) { *out = A; }",
                  {{"lib/a.h", "#include \"b.h\"\n#define A B"}, {"b.h", "#define B 6"}, {"b.h", "#define B 7"}}),
        {}, {out<int>({6})});
}

TEST(OpenClObjects, EveryBodyIsCheckedAndWarningsAreLogged) {
  OpenclUnit unit = {.source = "#include \"a.h\"\nkernel void k() {}",
                     .path = "test.cl",
                     .headers = {{"a.h", "char unused(void) { return 1000; }"}},
                     .is_whole_program = true};
  std::string log;
  compile_opencl(unit, log);
  EXPECT_TRUE(contains(log, "a.h:1:28: warning: "));
  unit.headers[0].contents = "char unused(void) { return missing; }";
  EXPECT_TRUE(contains(error_from([&] { compile_opencl(unit, log); }), "undeclared identifier 'missing'"));
}

TEST(OpenClObjects, MacrosAreThoseOfTheDevice) {
  check(object_of(R"(
    #if defined __IMAGE_SUPPORT__ || defined cl_khr_fp16 || defined cl_clang_storage_class_specifiers
    #error
    #endif
    kernel void k(global int4 *out) {
      *out = (int4)(__OPENCL_VERSION__, __ENDIAN_LITTLE__, cl_khr_fp64, cl_khr_int64_extended_atomics);
    })"),
        {}, {out<int>({120, 1, 1, 1})});
}

TEST(OpenClObjects, KernelsAreDescribed) {
  const OpenclProgram program = read_object(object_of(R"(
    typedef struct { char tag; long value; } Pair;
    __attribute__((reqd_work_group_size(8, 2, 1), vec_type_hint(ushort4)))
    kernel void k(global const volatile unsigned int *restrict in, local float4 *tile, constant Pair *table, Pair pair,
                  char3 small) {}
    kernel void later() {})"),
                                            true);
  ASSERT_EQ(program.kernels.size(), 2U);
  EXPECT_EQ(program.kernels[1].name, "later");
  const KernelDescription& kernel = program.kernels[0];
  EXPECT_EQ(kernel.attributes, "reqd_work_group_size(8,2,1) vec_type_hint(ushort4)");
  EXPECT_EQ(kernel.required_block, (std::array<uint32_t, 3>{8, 2, 1}));
  using Fields = std::tuple<std::string, std::string, uint64_t, Space, bool, bool, bool>;
  std::vector<Fields> arguments;
  arguments.reserve(kernel.arguments.size());
  for (const auto& [name, type_name, size, space, is_const, is_restrict, is_volatile] : kernel.arguments) {
    arguments.emplace_back(name, type_name, size, space, is_const, is_restrict, is_volatile);
  }
  EXPECT_EQ(arguments, (std::vector<Fields>{{"in", "uint*", 8, Space::global, true, true, true},
                                            {"tile", "float4*", 8, Space::shared, false, false, false},
                                            {"table", "Pair*", 8, Space::constant, true, false, false},
                                            {"pair", "Pair", 16, Space::local, false, false, false},
                                            {"small", "char3", 4, Space::local, false, false, false}}));
}

}  // namespace
}  // namespace heddle::test

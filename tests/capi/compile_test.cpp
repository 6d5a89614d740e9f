// Compiling, diagnostics, code and reports.

#include <tuple>

#include "capi/fixtures.h"

namespace heddle::test {
namespace {

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

auto place_of(const Diagnostic& each) { return std::tuple(each.severity, each.file, each.line, each.column); }

TEST(Compiling, GivesEachTargetItsOwnKindOfCode) {
  ASSERT_GT(targets().size(), 20);
  for (const std::string& target : targets()) {
    const Program program = compile("store.ll", store_llvm, Options().target(target));
    if (target.starts_with("sm_")) {
      EXPECT_TRUE(contains(program.code(), ".target " + target + '\n')) << target;
    } else {
      EXPECT_TRUE(program.code().starts_with("\177ELF")) << target;
      EXPECT_TRUE(contains(program.code("asm"), "s_endpgm")) << target;
    }
    EXPECT_TRUE(program.code("ir").starts_with("heddle-ir"));
  }
}

TEST(Compiling, TakesFlagsJoinedOrSeparate) {
  const char* const source = "kernel void a(global int *x) { *x = A + B; } kernel void b() {}";
  Options options;
  for (const char* word : {"-DA=40", "-D", "B=2", "--kernel", "a", "--max-registers=32", "-xopencl"})
    options.flag(word);
  const Program program = compile("no-extension", source, options.target("sm_90"));
  ASSERT_EQ(program.kernels().size(), 1);
  EXPECT_TRUE(contains(program.code(), ".maxnreg 32"));
  int sum = 0;
  program.kernel("a").run(Launch({}, {}).buffer(&sum, sizeof sum));
  EXPECT_EQ(sum, 42);
}

TEST(Compiling, FindsHeadersInMemory) {
  for (const std::string language : {"opencl", "nvrtc", "hip"}) {
    const bool is_opencl = language == "opencl";
    Options options;
    options.flag("-x" + language).header("two.h", "#error replaced");
    options.header("two.h", "#pragma once\nenum { two = 2 };")
        .header("deep/six.h", "#include <two.h>\n#define SIX (3 * two)");
    const std::string source =
        std::string("#include \"deep/six.h\"\n#include \"two.h\"\n#if __has_include(<two.h>)\n") +
        (is_opencl ? "kernel void k(global " : "__global__ void k(") + "int *x) { *x = SIX; }\n#endif";
    int six = 0;
    const Kernel kernel = compile("main", source, options).kernel("k");
    kernel.run(Launch({}, {}).buffer(&six, sizeof six));
    EXPECT_EQ(six, 6) << language;
    EXPECT_EQ(kernel.parameters().at(0).number_type, "i32") << language;
  }
}

TEST(Compiling, DecodesSourcesAndHeadersAsTheyWereSaved) {
  const auto in_utf16 = [](std::string_view text) {
    std::string bytes = "\xff\xfe";
    for (const char c : text) bytes += {c, '\0'};
    return bytes;
  };
  Options options;
  options.header("six.h", in_utf16("#define SIX \\\r\n 6")).header("one.h", "\xef\xbb\xbf#define ONE 1");
  const std::string source = "#include <six.h>\r\n#include <one.h>\r\nkernel void k(global int *x) { *x = SIX + ONE; }";
  int seven = 0;
  compile("main", in_utf16(source + '\0'), options).kernel("k").run(Launch({}, {}).buffer(&seven, sizeof seven));
  EXPECT_EQ(seven, 7);
}

TEST(Compiling, TakesDiagnosticsApart) {
  const char* const source = "#include \"bad.h\"\nkernel void k(global char *x) { *x = 1000; } // a.c:9:9: error: no";
  const Log log = failure(HEDDLE_INPUT_ERROR, "bad.h:2:18: error: ", [&] {
    return compile("C:/a b.cl", source, Options().header("bad.h", "\nconstant int y = z;"));
  });
  ASSERT_EQ(log.diagnostics.size(), 2) << log.text;
  EXPECT_EQ(place_of(log.diagnostics[0]), std::tuple(Severity::error, "bad.h", 2, 18));
  EXPECT_EQ(log.diagnostics[0].message, "use of undeclared identifier 'z'");
  EXPECT_EQ(place_of(log.diagnostics[1]), std::tuple(Severity::warning, "C:/a b.cl", 2, 38));
}

TEST(Compiling, KeepsWarnings) {
  const Program program = compile("a.cl", "#warning mind this\nkernel void k() {}");
  ASSERT_EQ(program.log().diagnostics.size(), 1);
  EXPECT_EQ(place_of(program.log().diagnostics[0]), std::tuple(Severity::warning, "a.cl", 1, 2));
}

TEST(Compiling, RefusesWrongRequests) {
  const auto with = [](const Options& options) { return [&] { return compile("a.cl", scale_source, options); }; };
  failure(HEDDLE_USAGE_ERROR, "sm_1", with(Options().target("sm_1")));
  failure(HEDDLE_USAGE_ERROR, "'--time-passes' is not a flag", with(Options().flag("--time-passes")));
  failure(HEDDLE_USAGE_ERROR, "-D needs a value", with(Options().flag("-D")));
  failure(HEDDLE_USAGE_ERROR, "no #include can name", with(Options().header("a\"b", "")));
  failure(HEDDLE_USAGE_ERROR, "--sanitize", with(Options().target("gfx1100").flag("--sanitize")));
  failure(HEDDLE_USAGE_ERROR, "zero byte", [] { Options().flag(std::string("-O1\0-O2", 7)); });

  const Program program = compile("a.cl", scale_source);
  failure(HEDDLE_USAGE_ERROR, "needs a target", [&] { return program.code(); });
  failure(HEDDLE_USAGE_ERROR, "needs a target", [&] { return program.kernel("scale").registers(); });
  failure(HEDDLE_USAGE_ERROR, "the kernels are: scale", [&] { return program.kernel("other"); });
  const Program for_amd = compile("a.cl", scale_source, Options().target("gfx1100"));
  failure(HEDDLE_USAGE_ERROR, "not 'ptx'", [&] { return for_amd.code("ptx"); });
  failure(HEDDLE_USAGE_ERROR, "not 'pdf'", [&] { return for_amd.report("pdf"); });
  failure(HEDDLE_USAGE_ERROR, "no figure 'colour'", [&] { return for_amd.kernel("scale").figure("colour"); });
}

TEST(Compiling, RefusesNullPointers) {
  heddle_program* program = nullptr;
  heddle_log* log = nullptr;
  EXPECT_EQ(heddle_compile("a.cl", nullptr, 1, nullptr, &program, &log), HEDDLE_USAGE_ERROR);
  EXPECT_STREQ(heddle_log_text(log), "heddle: error: 'source' is a null pointer\n");
  heddle_log_destroy(log);
  EXPECT_EQ(heddle_compile(nullptr, "", 0, nullptr, &program, nullptr), HEDDLE_USAGE_ERROR);
  EXPECT_EQ(heddle_compile("a.cl", "", 0, nullptr, nullptr, nullptr), HEDDLE_USAGE_ERROR);
  EXPECT_EQ(heddle_options_add_flag(nullptr, "-O1"), HEDDLE_USAGE_ERROR);
  EXPECT_EQ(heddle_run(nullptr, nullptr, nullptr), HEDDLE_USAGE_ERROR);
  EXPECT_EQ(heddle_program_kernel(nullptr, 0), nullptr);
  EXPECT_STREQ(heddle_log_text(nullptr), "");
  heddle_program_destroy(nullptr);
}

TEST(Compiling, DescribesKernelsAsTheSourceDoes) {
  const char* const source = R"(
    struct Mixed { int a; float b; };
    template <class T> __global__ void fill(T *out, const float4 *in, Mixed mixed, short n, void *any) {}
    template __global__ void fill(double*, const float4*, Mixed, short, void*);
    template __global__ void fill(unsigned*, const float4*, Mixed, short, void*);)";
  const Program program = compile("a.cu", source, Options().flag("-xnvrtc"));
  failure(HEDDLE_USAGE_ERROR, "may mean any of", [&] { return program.kernel("fill*"); });
  const Kernel kernel = program.kernel("fill<double>");
  EXPECT_EQ(program.kernel(kernel.symbol()).get(), kernel.get());
  EXPECT_EQ(program.kernel(kernel.readable_name()).get(), kernel.get());

  using Row = std::tuple<std::string, heddle_parameter_kind, size_t, std::string>;
  std::vector<Row> rows;
  for (const auto& [name, kind, size, type] : kernel.parameters()) rows.emplace_back(name, kind, size, type);
  EXPECT_EQ(rows, (std::vector<Row>{{"out", HEDDLE_PARAMETER_BUFFER, 0, "f64"},
                                    {"in", HEDDLE_PARAMETER_BUFFER, 0, "f32"},
                                    {"mixed", HEDDLE_PARAMETER_STRUCT, 8, ""},
                                    {"n", HEDDLE_PARAMETER_INTEGER, 2, "i16"},
                                    {"any", HEDDLE_PARAMETER_BUFFER, 0, ""}}));
}

TEST(Reporting, GivesTheFiguresOfTheJson) {
  const char* const source = R"(
    __attribute__((reqd_work_group_size(64, 1, 1))) kernel void turn(global int *x) {
      local int tile[64];
      tile[get_local_id(0)] = x[get_local_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      x[get_local_id(0)] = tile[63 - get_local_id(0)];
    })";
  for (const char* const target : {"sm_90", "gfx1100"}) {
    const Program program = compile("turn.cl", source, Options().target(target));
    const Kernel kernel = program.kernel("turn");
    EXPECT_EQ(kernel.figure("shared_bytes"), 256);
    EXPECT_EQ(kernel.max_threads(), 64);
    for (const std::string key : {"registers", "local_bytes", "constant_bytes"}) {
      EXPECT_TRUE(contains(program.report("json"), '"' + key + "\": " + std::to_string(kernel.figure(key)) + ','))
          << key;
    }
    EXPECT_TRUE(contains(program.report(), "turn"));
    EXPECT_TRUE(contains(program.report("html"), "tile[63 - get_local_id(0)]"));
  }
}

}  // namespace
}  // namespace heddle::test

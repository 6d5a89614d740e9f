// `heddle run`, as a user calls it.

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "driver/files.h"
#include "support/harness.h"

namespace heddle::test {
namespace {

constexpr std::string_view opencl_kernels = R"(kernel void scale(global int *out, global const int *x, int factor) {
  out[get_global_id(0)] = factor * x[get_global_id(0)];
}
kernel void halve(global float *x) { x[get_global_id(0)] /= 2; }
kernel void widen(global long *out, char a, uchar b, short c, ushort d, int e, uint f, long g, ulong h) {
  vstore8((long8)(a, b, c, d, e, f, g, h), 0, out);
}
kernel void reals(global double *out, float a, double b) { out[0] = a; out[1] = b; }
typedef struct { int first, second; } Pair;
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void swap(global int *out, local int *tile, Pair pair) {
  int i = get_local_id(0);
  tile[i] = i ? pair.second : pair.first;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = tile[1 - i];
})";

constexpr std::string_view ptx_kernel = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry put(.param .u64 out, .param .u64 number, .param .b32 real) {
  .reg .b32 %r<2>; .reg .b64 %rd<2>;
  ld.param.u64 %rd0, [out]; ld.param.u64 %rd1, [number]; ld.param.b32 %r0, [real];
  st.u64 [%rd0], %rd1;
  cvt.rzi.u64.f32 %rd1, %r0; st.u64 [%rd0+8], %rd1;
  mov.u32 %r1, %dynamic_smem_size; st.u32 [%rd0+16], %r1;
  ret;
})";

template <typename Element>
std::string raw(const std::vector<Element>& elements) {
  const ByteVector bytes = to_bytes(elements);
  return {bytes.begin(), bytes.end()};
}

std::string npy(std::string_view type, std::string_view shape, const std::string& data,
                std::string_view fortran = "False") {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", type, fortran, shape);
  return fmt::format("\x93NUMPY{}{:117}\n{}", raw<uint16_t>({1, 118}), header, data);
}

class Run : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(folder_);
    put("k.cl", opencl_kernels);
    put("k.ptx", ptx_kernel);
    put("x.bin", raw<int>({1, 2, 3, 4, 5, 6}));
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  void put(const std::string& name, std::string_view contents) const { write_file(folder_ + name, contents); }
  [[nodiscard]] std::string get(const std::string& name) const { return read_file(folder_ + name); }

  /// The exit status. The two streams are left in the files `stdout` and `stderr`.
  [[nodiscard]] int status(std::string_view arguments) const {
    const std::string command =
        fmt::format("cd '{}' && '{}' run {} >stdout 2>stderr", folder_, HEDDLE_PROGRAM, arguments);
    const int result = std::system(command.c_str());  // NOLINT(bugprone-command-processor): as a user would
    return WIFEXITED(result) ? WEXITSTATUS(result) : -1;
  }

  [[nodiscard]] std::string output(std::string_view arguments) const {
    EXPECT_EQ(status(arguments), 0) << get("stderr");
    return get("stdout");
  }

  void expect_misuse(std::string_view arguments, std::string_view message) const {
    EXPECT_EQ(status(arguments), 2) << arguments;
    EXPECT_TRUE(contains(get("stderr"), message));
    EXPECT_EQ(get("stdout"), "");
  }

 private:
  std::string folder_ = fmt::format("{}heddle-run-{}/", testing::TempDir(), getpid());
};

const std::string scale = "k.cl --kernel scale --grid 2 --block 3 ";

TEST_F(Run, PrintsRowsWithAndWithoutATarget) {
  for (const char* options : {"", "-O0", "--device cpu", "--target sm_90", "--target sm_30 -O0", "--target gfx1100"}) {
    EXPECT_EQ(output(scale + options + " out=-:i32:2x3 in=x.bin i32=-2"), "-2 -4 -6\n-8 -10 -12\n") << options;
  }
}

TEST_F(Run, RunsAnAmdCodeObject) {
  put("k.hsaco", compile_to_code_object(opencl(std::string(opencl_kernels)).optimised(), find_chip("gfx1100"), {}));
  const std::string command = "k.hsaco --kernel scale --grid 2 --block 3 out=-:i32:6 in=x.bin ";
  EXPECT_EQ(output(command + "i32=2 --stats"), "2 4 6 8 10 12\n");
  EXPECT_TRUE(contains(get("stderr"), "global and flat memory: 4\n"));
  expect_misuse(command + "i64=2", "does not suit parameter");
  expect_misuse(command + "i32=2 --target sm_90", "is for gfx1100, not for sm_90");
  expect_misuse(command + "i32=2 --sanitize", "--sanitize does not work on code for gfx1100");
  EXPECT_EQ(status("k.hsaco --kernel scale --grid 2 --block 3 out=-:i32:5 in=x.bin i32=2"), 1);
  EXPECT_TRUE(contains(get("stderr"), "out-of-bounds store of 4 bytes at offset 20 of buffer"));
}

TEST_F(Run, WritesRawAndNumPyFiles) {
  const std::string expected = raw<int>({3, 6, 9, 12, 15, 18});
  put("x.npy", npy("<i4", "(6,)", get("x.bin")));
  EXPECT_EQ(output(scale + "out=a:b.bin:i32:6 in=x.npy i32=3"), "");
  EXPECT_EQ(get("a:b.bin"), expected);
  EXPECT_EQ(output(scale + "out=y.npy:i32:3x2 in=x.bin i32=3"), "");
  const std::string written = get("y.npy");
  EXPECT_TRUE(written.starts_with("\x93NUMPY" + raw<uint16_t>({1, 118}) +
                                  "{'descr': '<i4', 'fortran_order': False, 'shape': (3, 2, )}"));
  EXPECT_EQ(written.substr(127), "\n" + expected);
}

TEST_F(Run, InoutKeepsTheTypeAndShape) {
  const std::string before = npy("<f4", "(2, 2)", raw<float>({1, 0.2F, -6, 8}));
  put("a.npy", before);
  EXPECT_EQ(output("k.cl --kernel halve --grid 1 --block 4 inout=a.npy:-"), "0.5 0.1\n-3 4\n");
  EXPECT_EQ(output("k.cl --kernel halve --grid 1 --block 4 inout=a.npy:b.npy"), "");
  EXPECT_EQ(get("b.npy"), npy("<f4", "(2, 2)", raw<float>({0.5F, 0.1F, -3, 4})));
  EXPECT_EQ(get("a.npy"), before);
}

TEST_F(Run, TakesScalarsOfEveryType) {
  for (const std::string start : {"k.cl --grid 1 --block 1 ", "k.cl --grid 1 --block 1 --target sm_90 "}) {
    EXPECT_EQ(output(start + "--kernel widen out=-:i64:8 i8=-128 u8=255 i16=-0x10 u16=65535 i32=-3 u32=0xffffffff "
                             "i64=-9223372036854775808 u64=0x10"),
              "-128 255 -16 65535 -3 4294967295 -9223372036854775808 16\n");
    EXPECT_EQ(output(start + "--kernel reals out=-:f64:2 f32=-inf f64=1e-300"), "-inf 1e-300\n");
  }
}

TEST_F(Run, TakesSharedMemoryAndStructs) {
  put("pair.bin", raw<int>({7, 8}));
  const std::string swap = "k.cl --kernel swap --grid 1 --block 2 out=-:i32:2 ";
  EXPECT_EQ(output(swap + "shared=8 struct=pair.bin"), "8 7\n");
  EXPECT_EQ(output(swap + "shared=8 struct=pair.bin --target sm_90"), "8 7\n");
  expect_misuse(swap + "shared=8 struct=x.bin", "a struct of 24 bytes, which does not suit parameter 'pair'");
  expect_misuse(swap + "shared=1000000 struct=pair.bin", "shared memory is too much");
}

TEST_F(Run, APtxParameterTakesWhateverFitsIt) {
  EXPECT_EQ(output("k.ptx --kernel put --grid 1 --block 1 --dynamic-shared 48 out=-:u64:3 u64=99 f32=2.5"),
            "99 2 48\n");
}

TEST_F(Run, CountsInstructions) {
  EXPECT_EQ(output(scale + "--stats out=-:i32:6 in=x.bin i32=1"), "1 2 3 4 5 6\n");
  EXPECT_EQ(count_matches(
                get("stderr"),
                R"(blocks: 2\nthreads: 6\nwarp instructions: \d+\nthread instructions: \d+\nactive lanes: 3.0 of 32)"),
            1);
}

TEST_F(Run, AFaultNamesTheSourceLineAndWritesNothing) {
  put("y.bin", "earlier");
  for (const char* options : {"", "--target sm_90"}) {
    EXPECT_EQ(status(scale + options + " out=y.bin:i32:5 in=x.bin i32=1"), 1);
    EXPECT_EQ(count_matches(
                  get("stderr"),
                  R"(^k.cl:2:\d+: error: out-of-bounds store .* buffer 'out'.* block \(1, 0, 0\), thread \(2, 0, 0\))"),
              1)
        << get("stderr");
    EXPECT_EQ(get("y.bin"), "earlier");
  }
}

TEST_F(Run, WrongArgumentsShowTheSignature) {
  expect_misuse(scale + "out=-:i32:6 in=x.bin", "no argument for parameter 'factor'");
  EXPECT_TRUE(contains(get("stderr"), "scale(out: buffer, x: buffer, factor: i32)"));
  expect_misuse(scale + "out=-:i32:6 in=x.bin i32=1 i32=2", "too many arguments");
  for (const char* factor : {"f32=1", "i64=1", "in=x.bin", "shared=4"})
    expect_misuse(scale + "out=-:i32:6 in=x.bin " + factor, "parameter 'factor'");
  expect_misuse(scale + "out=-:i32:6 u64=5 i32=1", "parameter 'x'");
}

TEST_F(Run, MalformedArgumentsAreRefused) {
  for (const char* word : {"i8=128", "u8=-1", "i32=0x80000000", "u64=18446744073709551616", "i32=1.5", "i32=",
                           "f32=1e39", "f32=x", "7", "int=7", "out=y", "out=y:i32", "out=y:int:4", "out=y:i32:4x",
                           "out=y:i32:-1", "inout=x.bin", "out=no/y:i32:4", "out=y:i64:4294967296x4294967296"}) {
    expect_misuse(scale + word, fmt::format("bad argument '{}'", word));
  }
  expect_misuse(scale + "in=missing.bin", "missing.bin");
  expect_misuse(scale + "out=y:i64:4000000000000", "cannot allocate");
}

TEST_F(Run, BadNumPyFilesAreRefused) {
  const auto expect_refusal = [&](const std::string& contents, std::string_view message) {
    put("bad.npy", contents);
    expect_misuse(scale + "out=-:i32:6 in=bad.npy i32=1", message);
  };
  expect_refusal(get("x.bin"), "not a NumPy array");
  expect_refusal(npy("<i4", "(6,)", "").substr(0, 40), "cut short");
  expect_refusal(npy("<i4", "(7,)", get("x.bin")), "does not match");
  expect_refusal(npy("|O", "(3,)", get("x.bin")), "Python objects");
}

TEST_F(Run, NumPyFilesInFortranOrderOrBigEndianMeanTheSameArray) {
  const std::string halve = "k.cl --kernel halve --grid 1 --block 12 ";
  const std::string halves = "0 1\n2 3\n4 5\n6 7\n8 9\n10 11\n";
  std::string data = raw<float>({0, 12, 4, 16, 8, 20, 2, 14, 6, 18, 10, 22});
  put("fortran.npy", npy("<f4", "(2, 3, 2)", data, "True"));
  EXPECT_EQ(output(halve + "inout=fortran.npy:-"), halves);

  for (auto word = data.begin(); word != data.end(); word += 4) std::reverse(word, word + 4);
  put("BOTH.NPY", npy(">f4", "(2, 3, 2)", data, "True"));
  EXPECT_EQ(output(halve + "inout=BOTH.NPY:OUT.NPY"), "");
  EXPECT_TRUE(contains(get("OUT.NPY"), "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3, 2, )}"));
  EXPECT_TRUE(get("OUT.NPY").ends_with(raw<float>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})));

  // Each half of a complex number is swapped on its own.
  put("complex.npy", npy(">c8", "(6,)", data));
  EXPECT_EQ(output(halve + "inout=complex.npy:out.bin"), "");
  EXPECT_EQ(get("out.bin"), raw<float>({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}));
}

TEST_F(Run, ImpossibleLaunchesAreRefused) {
  const std::string arguments = "k.cl --kernel scale out=-:i32:6 in=x.bin i32=1 ";
  expect_misuse(arguments + "--grid 1 --block 33,32", "too large");
  expect_misuse(arguments + "--grid 1 --block 0", "--block");
  expect_misuse(arguments + "--grid 1,70000 --block 1", "impossible");
  put("pair.bin", raw<int>({7, 8}));
  expect_misuse("k.cl --kernel swap --grid 1 --block 4 out=-:i32:2 shared=8 struct=pair.bin",
                "the 2x1x1 that the kernel requires");
}

TEST_F(Run, AnUnknownKernelListsTheOthers) {
  expect_misuse("k.cl --kernel scal --grid 1 --block 1", "the kernels are: scale, halve, widen, reals, swap");
}

TEST_F(Run, SanitizesWithAndWithoutATarget) {
  put("race.cl", "kernel void k(global int *out) { *out = get_local_id(0); }");
  for (const std::string options : {"--sanitize ", "--sanitize --target sm_90 "}) {
    EXPECT_EQ(output(scale + options + "out=-:i32:6 in=x.bin i32=2"), "2 4 6 8 10 12\n");
    EXPECT_EQ(status("race.cl --kernel k --grid 1 --block 2 out=-:i32:1 " + options), 1);
    EXPECT_TRUE(contains(get("stderr"), "race.cl:1:39: error: data race"));
  }
}

TEST_F(Run, SanitizesAccessesThatOptimisationRemoves) {
  put("dead.cl", "kernel void k(int i) { int a[4]; a[i] = 1; }");
  EXPECT_EQ(status("dead.cl --kernel k --grid 1 --block 1 --sanitize i32=4"), 1);
  EXPECT_TRUE(contains(get("stderr"), "out-of-bounds store"));
}

TEST_F(Run, SaysWhatIsNotSupportedYet) { expect_misuse(scale + "--device tpu", "needs cpu or cuda"); }

}  // namespace
}  // namespace heddle::test

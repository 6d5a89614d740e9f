// Building, linking and storing programs, and running their kernels.

#include <array>
#include <bit>
#include <cfenv>

#include "opencl/fixture.h"

namespace heddle::test {
namespace {

using Sizes = std::array<size_t, 3>;

class Programs : public OpenclTest {
 protected:
  cl_program compiled(const char* text) {
    cl_program program = source(text);
    EXPECT_OK(clCompileProgram(program, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr)) << log(program);
    return program;
  }

  cl_program link(const std::vector<cl_program>& inputs, const char* options = "", cl_int expected = CL_SUCCESS) {
    cl_int error = CL_SUCCESS;
    cl_program program =
        clLinkProgram(context, 0, nullptr, options, inputs.size(), inputs.data(), nullptr, nullptr, &error);
    EXPECT_EQ(error, expected);
    return program != nullptr ? own(clReleaseProgram, program) : nullptr;
  }

  static std::vector<unsigned char> binary_of(cl_program program) {
    std::vector<unsigned char> bytes(ask<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
    unsigned char* start = bytes.data();
    EXPECT_OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, static_cast<void*>(&start), nullptr));
    return bytes;
  }

  cl_program load(const std::vector<unsigned char>& bytes, cl_int expected = CL_SUCCESS) {
    const size_t size = bytes.size();
    const unsigned char* start = bytes.data();
    cl_int status = 1;
    cl_int error = 1;
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &start, &status, &error);
    EXPECT_EQ(status, expected);
    EXPECT_EQ(error, expected);
    return program != nullptr ? own(clReleaseProgram, program) : nullptr;
  }

  cl_program_binary_type type_of(cl_program program) {
    return ask<cl_program_binary_type>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE);
  }
};

using Kernels = OpenclTest;

constexpr const char* writes_n = "kernel void k(global int *out) { *out = N; }";
constexpr const char* calls_twice = "int twice(int); kernel void k(global int *out) { *out = twice(21); }";
constexpr const char* defines_twice = "int twice(int x) { return 2 * x; }";

TEST_F(Programs, TheLogHasErrorsAndWarnings) {
  cl_program program = source("#warning take care\nkernel void k(global int *out) { *out = N; }");
  EXPECT_EQ(build(program), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_NE(log(program).find("<source>:2:41: error: use of undeclared identifier 'N'"), std::string::npos);
  EXPECT_EQ(ask<cl_build_status>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
  EXPECT_EQ(refusal(clCreateKernel, program, "k"), CL_INVALID_PROGRAM_EXECUTABLE);

  EXPECT_OK(build(program, "-D N=1"));
  EXPECT_NE(log(program).find("warning: take care"), std::string::npos);
  EXPECT_OK(build(program, "-DN=1 -w"));
  EXPECT_EQ(log(program), "");
  EXPECT_EQ(build(program, "-DN=1 -Werror"), CL_BUILD_PROGRAM_FAILURE);
}

TEST_F(Programs, OptionsAreSplitAndChecked) {
  EXPECT_EQ(output_of(kernel(writes_n, " -D \"N=3 + 4\"\t-cl-opt-disable -cl-std=CL1.1 "), 1), Ints({7}));
  EXPECT_EQ(output_of(kernel(writes_n, R"(-DN=sizeof(\"a\ b\"))"), 1), Ints({4}));
  cl_program program = source(writes_n);
  for (const char* options : {"-D", "-DN=\"1", "-cl-std=CL2.0", "-fno-such-thing"}) {
    EXPECT_EQ(build(program, options), CL_INVALID_BUILD_OPTIONS) << options;
    EXPECT_NE(log(program), "");
  }
}

TEST_F(Programs, SourceComesInPieces) {
  std::array pieces = {"kernel void k() {}ignored", "kernel void other() {}"};
  const std::array<size_t, 2> lengths = {18, 0};
  cl_program program = create(clReleaseProgram, clCreateProgramWithSource, context, 2, pieces.data(), lengths.data());
  int calls = 0;
  EXPECT_OK(clBuildProgram(
      program, 1, &device, nullptr, [](cl_program, void* count) { ++*static_cast<int*>(count); }, &calls));
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(ask_text(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "k;other");
  EXPECT_EQ(refusal(clCreateKernel, program, "missing"), CL_INVALID_KERNEL_NAME);

  std::array<cl_kernel, 2> kernels = {};
  EXPECT_EQ(clCreateKernelsInProgram(program, 1, kernels.data(), nullptr), CL_INVALID_VALUE);
  EXPECT_OK(clCreateKernelsInProgram(program, 2, kernels.data(), nullptr));
  EXPECT_EQ(ask_text(clGetKernelInfo, kernels[1], CL_KERNEL_FUNCTION_NAME), "other");
  EXPECT_EQ(build(program), CL_INVALID_OPERATION);
  for (cl_kernel each : kernels) EXPECT_OK(clReleaseKernel(each));
  EXPECT_OK(build(program));
}

TEST_F(Programs, CompileWithHeadersAndLinkThroughALibrary) {
  cl_program header = source("#define FACTOR 2\n");
  const char* name = "lib/factor.h";
  cl_program part = source("#include \"lib/factor.h\"\nint twice(int x) { return FACTOR * x; }");
  EXPECT_OK(clCompileProgram(part, 0, nullptr, nullptr, 1, &header, &name, nullptr, nullptr)) << log(part);
  cl_program library = link({part}, "-create-library");
  EXPECT_EQ(type_of(library), CL_PROGRAM_BINARY_TYPE_LIBRARY);
  EXPECT_EQ(output_of(kernel(link({compiled(calls_twice), library})), 1), Ints({42}));
}

TEST_F(Programs, AFailedLinkHasALog) {
  EXPECT_NE(log(link({compiled(calls_twice)}, "", CL_LINK_PROGRAM_FAILURE)).find("twice"), std::string::npos);
  cl_program part = compiled(defines_twice);
  EXPECT_NE(log(link({part, compiled(defines_twice)}, "", CL_LINK_PROGRAM_FAILURE)).find("twice"), std::string::npos);
  EXPECT_EQ(link({part}, "-DN=1", CL_INVALID_LINKER_OPTIONS), nullptr);
  EXPECT_EQ(link({source(defines_twice)}, "", CL_INVALID_OPERATION), nullptr);
}

TEST_F(Programs, BinariesKeepTheirOptionsAndType) {
  cl_program original = source(writes_n);
  EXPECT_TRUE(binary_of(original).empty());
  EXPECT_OK(build(original, "-DN=9"));
  cl_program loaded = load(binary_of(original));
  EXPECT_EQ(type_of(loaded), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
  EXPECT_OK(build(loaded));
  EXPECT_EQ(output_of(kernel(loaded), 1), Ints({9}));

  cl_program part = load(binary_of(compiled(defines_twice)));
  EXPECT_EQ(type_of(part), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
  EXPECT_EQ(output_of(kernel(link({compiled(calls_twice), part})), 1), Ints({42}));
}

TEST_F(Programs, ADamagedBinaryIsRefused) {
  const std::vector<unsigned char> bytes = binary_of(compiled(defines_twice));
  for (size_t position = 1; position < bytes.size(); position += 1 + position / 64) {
    std::vector<unsigned char> damaged = bytes;
    damaged[position] ^= 4;
    EXPECT_EQ(load(damaged, CL_INVALID_BINARY), nullptr);
    damaged.resize(position);
    EXPECT_EQ(load(damaged, CL_INVALID_BINARY), nullptr);
  }
}

TEST_F(Kernels, TakeEveryKindOfArgument) {
  cl_kernel all = kernel(R"(
    typedef struct { char tag; long wide; } Pair;
    kernel void k(global int *out, char c, short s, float f, double d, int3 v, Pair p, constant int *table,
                  global int *nothing, local int *scratch) {
      scratch[1] = table[1];
      int values[] = {c, s, f, d, v.z, p.tag, p.wide >> 32, scratch[1], nothing == 0};
      for (int i = 0; i < 9; i++) out[i] = values[i];
    })");
  struct Pair {
    cl_char tag;
    cl_long wide;
  };
  cl_mem out = buffer(Ints(9));
  set(all, out, cl_char{-1}, cl_short{-2}, 3.F, 4., cl_int3{{0, 0, 5}}, Pair{6, 7L << 32}, buffer({0, 8}), cl_mem{});
  EXPECT_EQ(launch(all, 1), CL_INVALID_KERNEL_ARGS);
  EXPECT_OK(clSetKernelArg(all, 9, 8, nullptr));
  EXPECT_OK(launch(all, 1));
  EXPECT_EQ(read(out), Ints({-1, -2, 3, 4, 5, 6, 7, 8, 1}));
}

TEST_F(Kernels, ArgumentsAreCheckedAndDescribed) {
  cl_kernel described = kernel(R"(
    kernel __attribute__((reqd_work_group_size(4, 2, 1)))
    void k(global const uint4 *restrict in, local volatile float *scratch, int count) {
      local volatile int fixed[10];
      fixed[count] = scratch[in->x];
    })");
  const cl_long wide = 1;
  EXPECT_EQ(clSetKernelArg(described, 3, 4, &wide), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(clSetKernelArg(described, 2, 8, &wide), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(clSetKernelArg(described, 2, 4, nullptr), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(described, 1, 8, &wide), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArg(described, 0, 8, &wide), CL_INVALID_MEM_OBJECT);
  EXPECT_OK(clSetKernelArg(described, 1, 100, nullptr));

  EXPECT_EQ(ask_text(clGetKernelArgInfo, described, 0, CL_KERNEL_ARG_TYPE_NAME), "uint4*");
  EXPECT_EQ(ask_text(clGetKernelArgInfo, described, 2, CL_KERNEL_ARG_NAME), "count");
  EXPECT_EQ(ask<cl_bitfield>(clGetKernelArgInfo, described, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
            CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
  EXPECT_EQ(ask<cl_uint>(clGetKernelArgInfo, described, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
            CL_KERNEL_ARG_ADDRESS_LOCAL);
  EXPECT_EQ(ask<Sizes>(clGetKernelWorkGroupInfo, described, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
            Sizes({4, 2, 1}));
  EXPECT_EQ(ask<cl_ulong>(clGetKernelWorkGroupInfo, described, device, CL_KERNEL_LOCAL_MEM_SIZE), 140);
}

TEST_F(Kernels, SeeTheirIndexSpace) {
  cl_kernel indices = kernel(R"(
    kernel void k(global int *out) {
      size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
      out[y * get_global_size(0) + x] = get_work_dim() * 1000 + (get_global_id(1) >> 32) * 100 + get_global_id(0);
    })");
  cl_mem out = buffer(Ints(6));
  set(indices, out);
  const Sizes offset = {10, (size_t{4} << 32) - 1};
  const Sizes global = {3, 2};
  EXPECT_OK(clEnqueueNDRangeKernel(queue, indices, 2, offset.data(), global.data(), nullptr, 0, nullptr, nullptr));
  EXPECT_EQ(read(out), Ints({2310, 2311, 2312, 2410, 2411, 2412}));
}

TEST_F(Kernels, ANullLocalSizeCoversAnyRange) {
  cl_kernel count = kernel("kernel void k(global int *out) { atomic_inc(out); }");
  for (const Sizes& global : {Sizes{1031, 1, 1}, Sizes{6, 35, 77}, Sizes{1, 1, 1024}, Sizes{2, 70000, 1}}) {
    cl_mem out = buffer({0});
    set(count, out);
    EXPECT_OK(clEnqueueNDRangeKernel(queue, count, 3, nullptr, global.data(), nullptr, 0, nullptr, nullptr));
    EXPECT_EQ(read(out)[0], global[0] * global[1] * global[2]);
  }
}

TEST_F(Kernels, RangesAreChecked) {
  cl_kernel any = kernel("kernel void k(local int *scratch) {}");
  EXPECT_OK(clSetKernelArg(any, 0, 4, nullptr));
  const auto range = [&](cl_kernel which, cl_uint dimensions, Sizes global, Sizes local, Sizes offset = {}) {
    return clEnqueueNDRangeKernel(queue, which, dimensions, offset.data(), global.data(), local.data(), 0, nullptr,
                                  nullptr);
  };
  EXPECT_EQ(range(any, 4, {1, 1, 1}, {1, 1, 1}), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(range(any, 1, {0}, {1}), CL_INVALID_GLOBAL_WORK_SIZE);
  EXPECT_EQ(range(any, 1, {2}, {1}, {SIZE_MAX}), CL_INVALID_GLOBAL_OFFSET);
  EXPECT_EQ(range(any, 1, {10}, {4}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(range(any, 2, {64, 64}, {64, 64}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(range(any, 3, {1, 1, 128}, {1, 1, 128}), CL_INVALID_WORK_ITEM_SIZE);
  EXPECT_OK(clSetKernelArg(any, 0, 1 << 20, nullptr));
  EXPECT_EQ(range(any, 1, {1}, {1}), CL_OUT_OF_RESOURCES);

  cl_kernel fixed = kernel("kernel __attribute__((reqd_work_group_size(4, 1, 1))) void k() {}");
  EXPECT_OK(range(fixed, 1, {8}, {4}));
  EXPECT_EQ(range(fixed, 1, {8}, {2}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(launch(fixed, 4), CL_INVALID_WORK_GROUP_SIZE);
}

TEST_F(Kernels, AFaultIsPrintedAndFailsItsEventOrTheNextWait) {
  std::string heard;
  const auto listen = [](const char* message, const void*, size_t, void* text) {
    *static_cast<std::string*>(text) = message;
  };
  Session session(create(clReleaseContext, clCreateContext, nullptr, 1, &device, +listen, &heard));
  cl_kernel overrun = session.kernel("kernel void k(global int *out) {\n  out[get_global_id(0)] = 1;\n}");
  set(overrun, session.buffer(Ints(3)));
  cl_event event = nullptr;
  testing::internal::CaptureStderr();
  EXPECT_OK(session.launch(overrun, 65, &event));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), heard + "\n");
  EXPECT_TRUE(heard.starts_with("<source>:2:25: error: out-of-bounds store")) << heard;
  EXPECT_EQ(status_of(session.own(clReleaseEvent, event)), CL_OUT_OF_RESOURCES);
  int value = 0;
  EXPECT_EQ(clEnqueueReadBuffer(session.queue, session.buffer({1}), CL_TRUE, 0, 4, &value, 0, nullptr, nullptr),
            CL_OUT_OF_RESOURCES);
  EXPECT_EQ(clFinish(session.queue), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(session.output_of(overrun, 3), Ints({1, 1, 1}));
}

TEST_F(Kernels, MayOverrunIntoThePaddingOfBuffersAndLocalArguments) {
  cl_kernel overrun = kernel(R"(
    kernel void k(global int *out, volatile local int *spare) {
      spare[63] = 5;
      ((volatile global int *)out)[63] = spare[63] + 1;
      *out = ((volatile global int *)out)[63];
    })");
  EXPECT_OK(clSetKernelArg(overrun, 1, sizeof(int), nullptr));
  EXPECT_EQ(output_of(overrun, 1), Ints({6}));
}

TEST_F(Kernels, MayReadPackedLocalStructsAsWords) {
  cl_kernel reverse = kernel(R"(
    struct __attribute__((packed)) Padded { int value, padding; };
    kernel void k(global int *out) {
      local struct Padded table[4];
      int i = get_local_id(0);
      table[i].value = i;
      barrier(CLK_LOCAL_MEM_FENCE);
      local int *words = (local int *)table;
      out[i] = words[6 - 2 * i];
    })");
  EXPECT_EQ(output_of(reverse, 4), Ints({3, 2, 1, 0}));
}

TEST_F(Kernels, Print) {
  cl_kernel printing = kernel(R"(kernel void k(int n) { printf("%d of %s\n", n, "them"); })");
  set(printing, 3);
  testing::internal::CaptureStdout();
  EXPECT_OK(launch(printing, 1));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "3 of them\n");
}

TEST_F(Kernels, IgnoreTheCallersRoundingMode) {
  std::fesetround(FE_DOWNWARD);
  const Ints result = output_of(kernel("kernel void k(global float *a) { *a = (*a + 1) / 3; }"), 1);
  EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(result[0], std::bit_cast<int>(1.F / 3));
}

}  // namespace
}  // namespace heddle::test

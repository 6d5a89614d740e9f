"""One small kernel for each row of docs/supported.md. It is launched as one block, and thread `t` writes `out[t]`."""

import math
from collections.abc import Callable
from dataclasses import dataclass

THREADS = 128


@dataclass(frozen=True)
class Case:
    name: str
    suffix: str
    source: str
    expected: Callable[[int], int]
    printed: str = ""


def opencl(name: str, body: str, expected: Callable[[int], int], before: str = "", printed: str = "") -> Case:
    source = f"{before}\nkernel void k(global int *out) {{\nconst int t = get_global_id(0);\n{body}\n}}\n"
    return Case(name, ".cl", source, expected, printed)


def cuda(name: str, body: str, expected: Callable[[int], int], before: str = "", printed: str = "") -> Case:
    source = f'{before}\nextern "C" __global__ void k(int *out) {{\nconst int t = threadIdx.x;\n{body}\n}}\n'
    return Case(name, ".cu", source, expected, printed)


def hip(name: str, body: str, expected: Callable[[int], int], before: str = "", printed: str = "") -> Case:
    source = cuda(name, body, expected, f"#include <hip/hip_runtime.h>\n{before}").source
    return Case(name, ".hip", source, expected, printed)


def ptx(name: str, body: str, expected: Callable[[int], int], before: str = "") -> Case:
    """The body makes %x from %t."""
    source = f""".version 8.0
.target sm_90
.address_size 64
{before}
.visible .entry k(.param .u64 out) {{
.reg .b32 %t, %x, %a, %b; .reg .b64 %at, %wide; .reg .pred %p;
ld.param.u64 %at, [out]; cvta.to.global.u64 %at, %at;
mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 4, %at;
{body}
st.global.u32 [%at], %x; ret;
}}
"""
    return Case(name, ".ptx", source, expected)


def llvm(name: str, triple: str, body: str, expected: Callable[[int], int], before: str = "") -> Case:
    """The body makes %x from %t."""
    convention, index = {
        "nvptx64-nvidia-cuda": ("ptx_kernel", "nvvm.read.ptx.sreg.tid.x"),
        "amdgcn-amd-amdhsa": ("amdgpu_kernel", "amdgcn.workitem.id.x"),
    }[triple]
    source = f"""target triple = "{triple}"
{before}
define {convention} void @k(ptr addrspace(1) %out) {{
  %t = call i32 @llvm.{index}()
  {body}
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %x, ptr addrspace(1) %at
  ret void
}}
"""
    return Case(name, ".ll", source, expected)


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def j0(x: float) -> float:
    """For 0 and for large arguments."""
    return math.sqrt(2 / math.pi / x) * math.cos(x - math.pi / 4) if x else 1


def warp_of(t: int) -> range:
    return range(t // 32 * 32, t // 32 * 32 + 32)


RECURSION = "__device__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }"
VIRTUAL = """struct Base { __device__ virtual int f(int x) { return x + 1; } };
struct Derived : Base { __device__ int f(int x) override { return 2 * x; } };"""
VIRTUAL_CALL = "Base base; Derived derived; Base *object = t % 3 ? &base : &derived; out[t] = object->f(t);"
SPIN_LOCK = """__shared__ int lock, count;
if (t == 0) lock = count = 0;
__syncthreads();
while (atomicCAS(&lock, 0, 1) != 0) {}
__threadfence_block();
count = *(volatile int *)&count + 1;
__threadfence_block();
atomicExch(&lock, 0);
__syncthreads();
out[t] = count;"""
WMMA = """using namespace nvcuda::wmma;
__shared__ __align__(32) float product[256];
fragment<matrix_a, 16, 16, 16, half, row_major> a;
fragment<matrix_b, 16, 16, 16, half, row_major> b;
fragment<accumulator, 16, 16, 16, float> c;
fill_fragment(a, 2); fill_fragment(b, 3); fill_fragment(c, 1);
mma_sync(c, a, b, c);
if (t < 32) store_matrix_sync(product, c, 16, mem_row_major);
__syncthreads();
out[t] = product[t];"""

OPENCL = (
    opencl(
        "Local memory and barriers",
        "local int tile[128]; tile[t] = t; barrier(CLK_LOCAL_MEM_FENCE); out[t] = tile[127 - t];",
        lambda t: 127 - t,
    ),
    opencl(
        "Math in single and double precision",
        "out[t] = (int)rint(100 * sin((float)t)) + (int)rint(1e6 * log(t + 1.0));",
        lambda t: round(100 * math.sin(t)) + round(1e6 * math.log(t + 1)),
    ),
    opencl(
        "Atomics of 32 and 64 bits",
        "local long sum; if (t == 0) sum = 0; barrier(CLK_LOCAL_MEM_FENCE); atom_add(&sum, (long)t << 32);\n"
        "barrier(CLK_LOCAL_MEM_FENCE); atomic_add(&out[t / 2], sum >> 32);",
        lambda t: 2 * 8128 if t < 64 else 0,
    ),
    opencl(
        "`vload_half` and `vstore_half`",
        "ushort bits; vstore_half_rtz(2047.0f + t, 0, (half *)&bits); out[t] = vload_half(0, (half *)&bits);",
        lambda t: 2047 if t == 0 else (2047 + t) // 2 * 2,
    ),
    opencl("`printf`", 'if (t == 5) printf("%v2d %s\\n", (int2)(t, 2), "up");', lambda t: 0, printed="5,2 up\n"),
    Case("Images", ".cl", "kernel void k(global int *out, image2d_t i) {\n*out = get_image_width(i);\n}", lambda t: 0),
)

CUDA = (
    cuda(
        "Shuffles",
        "int sum = t; for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d); out[t] = sum;",
        lambda t: sum(warp_of(t)),
    ),
    cuda(
        "Votes",
        "out[t] = __popc(__ballot_sync(~0u, t % 3 == 0)) + 100 * __any_sync(~0u, t == 40);",
        lambda t: sum(n % 3 == 0 for n in warp_of(t)) + 100 * (40 in warp_of(t)),
    ),
    cuda("`__match_any_sync`", "out[t] = __match_any_sync(~0u, t / 4) >> 1;", lambda t: 15 << t % 32 // 4 * 4 >> 1),
    cuda("`__syncthreads_count`", "out[t] = __syncthreads_count(t % 4 == 0);", lambda t: 32),
    cuda(
        "Inline PTX",
        'int low = -64, high = 7; asm("add.cc.u32 %0, %0, %2; addc.u32 %1, %1, 0;" : "+r"(low), "+r"(high) : "r"(t));\n'
        "out[t] = high;",
        lambda t: 7 + (t >= 64),
    ),
    cuda(
        "libdevice's functions",
        "out[t] = __float2int_rn(100 * erff(t / 64.f)) + __double2int_rn(1e6 * cos(1e5 * t));",
        lambda t: round(100 * math.erf(t / 64)) + round(1e6 * math.cos(1e5 * t)),
    ),
    cuda(
        "`__half2` arithmetic",
        "const __half2 x = __hfma2(__floats2half2_rn(t, 1), __floats2half2_rn(2, t), __floats2half2_rn(1, 5));\n"
        "out[t] = __low2float(x) + __high2float(x);",
        lambda t: 3 * t + 6,
        "#include <cuda_fp16.h>",
    ),
    cuda(
        "Atomic addition of `float` and `double`",
        "__shared__ double sum; if (t == 0) sum = 0; __syncthreads(); atomicAdd(&sum, t); __syncthreads();\n"
        "atomicAdd((float *)out, sum);",
        lambda t: 0x497E0000 if t == 0 else 0,
    ),
    cuda("Recursion", "out[t] = f(t % 10);", lambda t: fibonacci(t % 10), RECURSION),
    cuda("Virtual calls and function pointers", VIRTUAL_CALL, lambda t: t + 1 if t % 3 else 2 * t, VIRTUAL),
    cuda("`printf`", 'if (t == 5) printf("%d %.1f\\n", t, t / 2.f);', lambda t: 0, printed="5 2.5\n"),
    cuda("`assert`", "assert(out[t] == 0); out[t] = t;", lambda t: t),
    cuda("`malloc`", "int *volatile p = (int *)malloc(4); *p = t; out[t] = *p; free(p);", lambda t: t),
    cuda("A spin lock between the lanes of a warp", SPIN_LOCK, lambda t: THREADS),
    cuda("Matrix instructions (WMMA)", WMMA, lambda t: 97, "#include <mma.h>"),
)

HIP = (
    hip(
        "Shuffles and votes over `warpSize` lanes",
        "int sum = 1; for (int d = warpSize / 2; d; d /= 2) sum += __shfl_xor(sum, d);\n"
        "out[t] = (sum == warpSize) + (__popcll(__ballot(t & 1)) == warpSize / 2);",
        lambda t: 2,
    ),
    hip(
        "Vector types",
        "const int3 v = make_int3(t, 2, 3) * int3(t) + 1; out[t] = v.x + v.z;",
        lambda t: t * (t + 3) + 2,
    ),
    hip(
        "Bessel functions, with the CUDA toolkit",
        "out[t] = lrint(1e6 * j0(t * 1e6));",
        lambda t: round(1e6 * j0(t * 1e6)),
    ),
    hip("Math", "out[t] = __double2int_rn(1e6 * erfinv(erf(t / 50.)));", lambda t: 20000 * t),
    hip(
        "`__half2` arithmetic",
        "const __half2 x = __floats2half2_rn(t, 1) * __floats2half2_rn(2, t); out[t] = __half2int_rn(x.x + x.y);",
        lambda t: 3 * t,
        "#include <hip/hip_fp16.h>",
    ),
    hip("Recursion", "out[t] = f(t % 10);", lambda t: fibonacci(t % 10), RECURSION),
    hip("Virtual calls and function pointers", VIRTUAL_CALL, lambda t: t + 1 if t % 3 else 2 * t, VIRTUAL),
    hip("`printf`", 'if (t == 5) printf("%d %zu\\n", t, sizeof t);', lambda t: 0, printed="5 4\n"),
    hip("Inline assembly", 'asm("v_mov_b32 %0, %1" : "=v"(out[t]) : "v"(t));', lambda t: t),
)

PTX = (
    ptx("`redux.sync`", "redux.sync.add.u32 %x, %t, -1;", lambda t: sum(warp_of(t))),
    ptx("`elect.sync`", "elect.sync %a|%p, -1; vote.sync.ballot.b32 %x, %p, -1; popc.b32 %x, %x;", lambda t: 1),
    ptx("`dp4a`", "dp4a.u32.u32 %x, %t, 0x01020304, 9;", lambda t: 4 * t + 9),
    ptx(
        "bfloat16 arithmetic",
        "cvt.rn.f32.u32 %a, %t; fma.rn.bf16x2 %a, %a, %a, %a; and.b32 %a, %a, 0xffff0000; cvt.rzi.u32.f32 %x, %a;\n"
        "min.u32 %x, %x, 240;",
        lambda t: min(t * t + t, 240),
    ),
    ptx(
        "`cp.async`",
        "st.global.u32 [%at], %t; mov.u32 %a, tile; mad.lo.u32 %a, %t, 4, %a;\n"
        "cp.async.ca.shared.global [%a], [%at], 4; cp.async.wait_all; ld.shared.u32 %x, [%a]; add.u32 %x, %x, 1;",
        lambda t: t + 1,
        ".shared .align 4 .b32 tile[128];",
    ),
    ptx(
        "Barriers with a thread count",
        "shr.u32 %a, %t, 6; add.u32 %a, %a, 1; bar.sync %a, 64; mov.u32 %x, %t;",
        lambda t: t,
    ),
    ptx(
        "`mbarrier`",
        "mov.u32 %a, gate; mbarrier.init.shared.b64 [%a], 128; mov.u32 %x, %t;",
        lambda t: t,
        ".shared .align 8 .b64 gate;",
    ),
    ptx(
        "Textures",
        "ld.global.u64 %wide, [texture]; tex.1d.v4.s32.s32 {%x, %a, %b, %t}, [%wide, {%t}];",
        lambda t: 0,
        ".visible .global .u64 texture;",
    ),
)

LLVM = (
    llvm(
        "NVVM's intrinsics",
        "nvptx64-nvidia-cuda",
        "%x = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %t, i32 17, i32 31)",
        lambda t: t ^ 17,
    ),
    llvm(
        "AMD's intrinsics, for waves of 32",
        "amdgcn-amd-amdhsa",
        "%x = call i32 @llvm.amdgcn.readlane.i32(i32 %t, i32 3)",
        lambda t: warp_of(t)[3],
    ),
    llvm(
        "Calls to ROCm's math library",
        "amdgcn-amd-amdhsa",
        "%f = sitofp i32 %t to double\n%p = call double @__ocml_pown_f64(double %f, i32 3)\n"
        "%r = fadd double %p, 0.5\n%x = fptosi double %r to i32",
        lambda t: t**3,
        "declare double @__ocml_pown_f64(double, i32)",
    ),
    llvm(
        "Integers of 128 bits",
        "nvptx64-nvidia-cuda",
        "%w = zext i32 %t to i128\n%s = shl i128 %w, 100\n%q = udiv i128 %s, 3\n%h = lshr i128 %q, 90\n"
        "%x = trunc i128 %h to i32",
        lambda t: (t << 100) // 3 >> 90,
    ),
)

SECTIONS = {"OpenCL C": OPENCL, "CUDA C++": CUDA, "HIP": HIP, "PTX": PTX, "LLVM IR": LLVM}

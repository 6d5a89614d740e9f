// A HIP program as one is usually written, host code included.
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cassert>
#include <vector>

template <int Tile>
__global__ void __launch_bounds__(Tile * Tile)
    product(float* c, const float* __restrict__ a, const float* __restrict__ b, int rows, int depth, int columns) {
  __shared__ float a_tile[Tile][Tile], b_tile[Tile][Tile];
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
  float sum = 0;
  for (int start = 0; start < depth; start += Tile) {
    const int across = start + threadIdx.x, down = start + threadIdx.y;
    a_tile[threadIdx.y][threadIdx.x] = row < rows && across < depth ? a[row * depth + across] : 0;
    b_tile[threadIdx.y][threadIdx.x] = column < columns && down < depth ? b[down * columns + column] : 0;
    __syncthreads();
    for (int k = 0; k < Tile; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

// A program's own operator is preferred to the built-in one.
__device__ float4 operator-(float4 a, float4 b) { return make_float4(b.x - a.x, 0, 0, 0); }

struct Scale {
  float3 factors;
  int shift;
};

__constant__ int offsets[2] = {100, 200};

static __global__ void vectors(float4* data, Scale scale) {
  const dim3 index = threadIdx;
  float4 value = data[index.x] * 2 + float4(scale.factors.x, scale.factors.y, scale.factors.z, gridDim.x);
  const int2 pair = (int2(index.x, 1) << scale.shift) + offsets[index.x % 2];
  value[index.x % 4] += pair.x + pair.y;
  value += data[index.x] - float4(1);
  data[index.x] = -value;
}

extern "C" {

__global__ void lanes(long long* out) {
  const int t = threadIdx.x;
  double sum = t;
  for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_down(sum, distance);
  int agree;
  __match_all(t / 32, &agree);
  const auto tile = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
  int in_branch = -1;
  if (t % 4 == 1) in_branch = __popcll(__activemask()) + 100 * __popcll(__activemask() & __lanemask_lt());
  const long long results[] = {warpSize,
                               __lane_id(),
                               (long long)__shfl(sum, 0),
                               __shfl_up(t, 3, 8),
                               __shfl_xor(t, warpSize - 1),
                               __shfl_xor(t, 4, 4),
                               (long long)__ballot(t % 8 == 7),
                               __any(t == 40) + 2 * __all(t < 32) + 4 * agree,
                               (long long)__match_any(t / 3),
                               (long long)tile.ballot(t % 16 == tile.meta_group_rank()) + 1000 * tile.shfl(t, 2),
                               in_branch,
                               __syncthreads_count(t % 5 == 0) + 100 * __syncthreads_or(t == 70) + __syncthreads_and(t)};
  for (int row = 0; row < 12; ++row) out[row * blockDim.x + t] = results[row];
}

// Lane 5 sits out, so that those which read it show what they get instead.
__global__ void moves(int* out) {
  const int t = threadIdx.x;
  if (t == 5) return;
#define MOVE(...) __builtin_amdgcn_update_dpp(-1, t, __VA_ARGS__)
  const int results[] = {MOVE(0x1b, 15, 15, false), MOVE(0x102, 15, 15, true), MOVE(0x113, 15, 15, false),
                         MOVE(0x121, 5, 14, false), MOVE(0x141, 15, 15, false),
                         __builtin_amdgcn_ds_swizzle(t, 0x1c | 1 << 5 | 4 << 10), __builtin_amdgcn_ds_swizzle(t, 0x8055),
#if __AMDGCN_WAVEFRONT_SIZE__ == 64
                         MOVE(0x142, 10, 15, false), MOVE(0x143, 12, 15, false), MOVE(0x138, 15, 15, false)
#else
                         MOVE(0x153, 15, 15, false), MOVE(0x169, 15, 15, false), MOVE(0x140, 15, 15, false)
#endif
  };
  for (int row = 0; row < 10; ++row) out[row * blockDim.x + t] = results[row];
}

__global__ void atomics(unsigned* words, float* singles, double* doubles) {
  HIP_DYNAMIC_SHARED(unsigned, total)
  const unsigned t = threadIdx.x;
  if (t == 0) *total = 0;
  __syncthreads();
  atomicAdd(total, t);
  atomicInc(&words[1], 9);
  atomicMax(&words[2], t << 26);
  atomicCAS(&words[3], 0U, 7U);
  atomicAdd(&singles[0], 0.5f);
  atomicMin(&singles[1], -float(t));
  unsafeAtomicAdd(&doubles[0], double(t));
  __threadfence();
  __syncthreads();
  if (t == 0) words[0] = *total;
}

__global__ void integers(unsigned* out, unsigned x) {
  const unsigned results[] = {__popc(x), unsigned(__clz(x) + __clzll(x >> 31)), __ffs(x), __brev(x), __umulhi(x, x),
                              unsigned(__mul24(x << 17, 3)), __byte_perm(x, ~x, 0xc170), __funnelshift_l(x, 1, 36),
                              __funnelshift_rc(x, 5, 40), __bitextract_u32(x, 4, 8), __bitinsert_u32(x, 0xff, 8, 4),
                              __urhadd(x, ~0U), __float_as_uint(__uint2float_ru(x + 1)),
                              unsigned(__float2int_rd(-0.5f * (x & 0xf | 1)))};
  memcpy(out, results, sizeof results);
}

__global__ void small_floats(float* data, __half* total) {
  const float x = data[threadIdx.x];
  const half2 pair = __hfma2(__floats2half2_rn(x, -x), __float2half2_rn(0.5f), make_half2(1, 2));
  const __hip_bfloat16 rough = __float2bfloat16(x + 256) * __hip_bfloat16(2);
  data[threadIdx.x] = __low2float(pair) + 16 * __half2float(__hmax(pair.y, hsqrt(half(1)))) + float(rough);
  atomicAdd(total, pair.x);
}

__global__ void prints(int limit) {
  printf("%d %.1f %s %zu\n", limit, 2.5f, "words", sizeof(double4));
  assert(limit < 10);
}

}  // extern "C"

template <class Real>
__global__ void math(Real* out, const Real* in) {
  const Real x = in[threadIdx.x];
  int power;
  Real whole;
  const Real fraction = frexp(x, &power) + modf(x, &whole);
  const Real results[] = {std::sin(x) * exp(-x), pow(x, Real(1.5)), fraction + power + whole + ilogb(x),
                          atan2(x, Real(3)) + tgamma(x) + fmod(x, Real(0.75))};
  memcpy(out + 4 * threadIdx.x, results, sizeof results);
}
template __global__ void math(float*, const float*);
template __global__ void math(double*, const double*);

#define SPECIAL_FUNCTIONS(Real, f)                                                                                  \
  extern "C" __global__ void special_##Real(Real* out, const Real* in) {                                            \
    const Real x = in[threadIdx.x];                                                                                 \
    Real sine, cosine;                                                                                              \
    sincos##f(x, &sine, &cosine);                                                                                   \
    const Real results[] = {erfinv##f(x), erfcinv##f(x), normcdfinv##f(x), normcdf##f(-8 * x), erfcx##f(32 * x),    \
                            rnorm3d##f(x, 1, 2), sine + cosine};                                                    \
    memcpy(out + 7 * threadIdx.x, results, sizeof results);                                                         \
  }
SPECIAL_FUNCTIONS(float, f)
SPECIAL_FUNCTIONS(double, )

int main() {
  const std::vector<float> ones(256, 1);
  float* data;
  if (hipMalloc(&data, 1024) != hipSuccess) return 1;
  (void)hipMemcpy(data, ones.data(), 1024, hipMemcpyHostToDevice);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(product<16>), dim3(1), dim3(16, 16), 0, 0, data, data, data, 16, 16, 16);
  vectors<<<1, 4>>>(reinterpret_cast<float4*>(data), Scale{});
  printf("%s\n", hipGetErrorString(hipDeviceSynchronize()));
}

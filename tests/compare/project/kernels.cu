// Kernels with a stack, spills, shared memory and launch bounds, and with symbols that hold a hash of this file's path.

__constant__ float weights[24];
__device__ float far_away(const float* values, int index);

namespace {
template <int Count>
__global__ void hidden(float* out, int index) {
  float table[Count];
  for (int each = 0; each < Count; ++each) table[each] = out[each];
  table[index] += 1;
  out[0] = table[index + 1] * weights[index];
}
}  // namespace

static __global__ void __launch_bounds__(128) quiet(float* out) {
  __shared__ float tile[100];
  tile[threadIdx.x] = *out;
  __syncthreads();
  *out = tile[99 - threadIdx.x];
}

__global__ void hungry(float* out, int count) {
  float values[40];
#pragma unroll
  for (int each = 0; each < 40; ++each) values[each] = out[each * count];
#pragma unroll 1
  for (int round = 0; round < count; ++round) {
#pragma unroll
    for (int each = 0; each < 40; ++each) values[each] = values[each] * values[(each + 7) % 40] + out[round];
  }
#pragma unroll
  for (int each = 0; each < 40; ++each) out[each * count] = values[each];
}

// The device linker drops a kernel that nothing launches.
__global__ void unused(float* out) { *out = 3; }

#ifdef __CUDACC_RDC__
__global__ void caller(float* out, int index) { *out = far_away(out, index); }
#endif

void launch(float* out) {
  hidden<64><<<1, 1>>>(out, 1);
  quiet<<<1, 1>>>(out);
  hungry<<<1, 1>>>(out, 1);
#ifdef __CUDACC_RDC__
  caller<<<1, 1>>>(out, 1);
#endif
}

#include "sobol.cuh"

extern "C" __global__ void sobol_store(unsigned* out, unsigned dimension) {
  const unsigned n = blockIdx.x * blockDim.x + threadIdx.x;
  out[n] = sobol_point(n + 1, dimension);
}

// Fills `blocks * 128` words of device memory.
extern "C" void sobol_fill(unsigned* out, unsigned blocks, unsigned dimension) {
  sobol_store<<<blocks, 128>>>(out, dimension);
}

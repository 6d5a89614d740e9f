// What nvcc puts on the stack. Two functions are in another file, so this needs -rdc=true.
#include <cstdio>

struct Taps {
  int tap[64];
};

extern __device__ void fill(float* to, int n);
extern __device__ int look(const Taps& taps, int i);

__global__ void clean(float* out) { out[threadIdx.x] = 1; }

#define TEN(x) x, x + 3, x + 1, x + 4, x + 1, x + 5, x + 9, x + 2, x + 6, x + 5
#define FORTY(x) TEN(x), TEN(x + 20), TEN(x + 50), TEN(x + 70)

__global__ void three(float* out, const int* in, int n) {
  float bins[200] = {};
  const int table[160] = {FORTY(1), FORTY(100), FORTY(300), FORTY(700)};  // @table
  float scratch[16];
  for (int i = 0; i < n; i++) {
    bins[in[i]] += 1;  // @indexed
  }
  fill(scratch, n);  // @escapes
  out[threadIdx.x] = bins[n] + scratch[3] + table[in[threadIdx.x]];
}

__global__ void by_value(int* out, Taps taps) {
  out[threadIdx.x] = look(taps, threadIdx.x);  // @by value
}

__global__ void prints(int n, float x) {
  printf("%d %f\n", n, x);  // @prints
}

__device__ __noinline__ float pick(const int* in, int n) {
  float bins[400] = {};
  for (int i = 0; i < n; i++) bins[in[i]] += 1;  // @in callee
  return bins[n];
}

__global__ void calls(float* out, const int* in, int n) { out[threadIdx.x] = pick(in, n); }

__device__ int tree(int n) {
  return n < 2 ? n : tree(n - 1) * tree(n - 2) + 1;  // @recursion
}

__global__ void recurses(int* out) { out[threadIdx.x] = tree(out[0]); }

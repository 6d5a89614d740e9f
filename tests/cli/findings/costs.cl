// One kernel for each kind of finding, and some that must have none.

kernel void clean_guarded(global float *y, global const float *x, float a, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] += a * x[i];
}

kernel void clean_grid_stride(global float *y, global const float *x, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) y[i] += x[i];
}

kernel void clean_reduction(global float *y, global const float *x) {
  local float part[256];
  int t = get_local_id(0);
  part[t] = x[get_global_id(0)];
  for (int k = 128; k > 0; k /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < k) part[t] += part[t + k];
  }
  if (t == 0) y[get_group_id(0) * 64] = part[0];
}

kernel void clean_stencil(global float *y, global const float *x, int width, int height) {
  int i = get_global_id(0), j = get_global_id(1), at = j * width + i;
  if (i > 0 && j > 0 && i < width - 1 && j < height - 1) y[at] = x[at - 1] + x[at + 1] + x[at - width] + x[at + width];
}

kernel void clean_whole_warps(global int *y, global int *z) {
  int i = get_global_id(0);
  if (i / 32 % 2) {
    atomic_add(&y[i], z[i] * z[i + 1]);
  } else {
    atomic_xor(&z[i], y[i] * y[i + 1]);
  }
}

kernel void clean_doubles(global double *y, global const float *x) { y[get_global_id(0)] *= x[get_global_id(0)]; }

kernel void clean_math(global float *y) {
  size_t i = get_global_id(0);
  y[i] = exp(y[i]) + sqrt(y[i + 1]) + i / 7;
}

kernel void histogram(global int *out, global const int *in, int n) {
  int bins[1000] = {0};
  for (int i = 0; i < n; i++) {
    bins[in[i] % 1000u] += in[i + get_global_id(0)];  // @indexed
  }
  out[get_global_id(0)] = bins[n % 1000u];
}

__attribute__((noinline)) void fill(int *to, global const int *from, int n) {
  for (int i = 0; i < n; i++) to[from[i]] = i;
}

kernel void escapes(global int *out, int n) {
  int buffer[512];
  fill(buffer, out, n);  // @escapes
  out[get_global_id(0)] = buffer[n];
}

kernel void touchy(global int *out, int n) {
  volatile int marks[256];
  for (int i = 0; i < n; i++) marks[out[i]] = i;  // @volatile
  out[get_global_id(0)] = marks[n];
}

kernel void nested(global int *out, int a, int n) {
  int i = get_global_id(0);
  if (a > 0) {
    atomic_add(&out[0], 1);
    if (i & 1) {  // @odd
      atomic_add(&out[1], 1);
      int limit = out[64 + i];  // @data
      if (limit < a) {          // @by data
        for (int k = 0; k < n; k++) atomic_add(&out[2 + (k & 7)], k);
      }
    }
  }
}

kernel void chase(global int *out, global const int *next) {
  int steps = 0;
  for (int at = get_global_id(0); at >= 0; at = next[at]) steps++;  // @chase
  out[get_global_id(0)] = steps;
}

kernel void walk(global int *out, global const int *children) {
  int pending[256], count = 1, sum = 0;
  pending[0] = get_global_id(0);
  while (count > 0) {  // @walk
    int node = pending[--count];
    sum += node;
    if (children[node] != 0) pending[count++] = children[node];
  }
  out[get_global_id(0)] = sum;
}

kernel void triangle(global float *out, global const float *in) {
  float sum = 0;
  for (int j = 0; j < get_local_id(0); j++) sum += in[j];  // @triangle
  out[get_global_id(0)] = sum;
}

kernel void strides(global float *out, global const float *in, int n) {
  int i = get_global_id(0);
  float value = in[16 * i];  // @fixed stride
  out[i * n] = value;        // @unknown stride
}

kernel void tiles(global float *out) {
  local float plain[32][32], padded[32][33], swizzled[32][32], pairs[64];
  int x = get_local_id(0), y = get_local_id(1);
  plain[y][x] = padded[y][x] = swizzled[y][x ^ y] = pairs[x] = out[32 * y + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = plain[x][y];  // @column
  sum += pairs[2 * x];      // @pairs
  out[32 * y + x] = sum + padded[x][y] + swizzled[x][y ^ x];
}

kernel void slow(global long *wide, global float *single) {
  size_t i = get_global_id(0);
  wide[i] /= wide[i + 1];             // @division
  single[i] = single[i] * 0.1 + 3.3;  // @double
}

kernel void crowded(global float *data, int n) {
  float a[64];
#pragma unroll
  for (int j = 0; j < 64; j++) a[j] = data[j * 1024 + get_global_id(0)];
  for (int i = 0; i < n; i++) {
#pragma unroll
    for (int j = 0; j < 64; j++) a[j] = a[j] * a[(j + 7) % 64] + 1;
  }
#pragma unroll
  for (int j = 0; j < 64; j++) data[j * 1024 + get_global_id(0)] = a[j];
}

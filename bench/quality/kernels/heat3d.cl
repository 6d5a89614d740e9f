// A seven-point stencil on a cube. Each work-item walks along z.
kernel void heat3d(global const float *restrict in, global float *restrict out, int n, float rate) {
  int x = get_global_id(0) + 1, y = get_global_id(1) + 1;
  if (x >= n - 1 || y >= n - 1) return;
  for (int z = 1; z < n - 1; z++) {
    int i = (z * n + y) * n + x;
    float around = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n];
    out[i] = in[i] + rate * (around - 6 * in[i]);
  }
}

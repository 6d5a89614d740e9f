// A 5 x 5 filter, clamped at the edges.
kernel void convolve(global const float *image, constant float *weights, global float *out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int j = -2; j <= 2; j++) {
    for (int i = -2; i <= 2; i++) {
      int column = clamp(x + i, 0, width - 1), row = clamp(y + j, 0, height - 1);
      sum += weights[(j + 2) * 5 + i + 2] * image[row * width + column];
    }
  }
  out[y * width + x] = sum;
}

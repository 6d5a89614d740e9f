// The kernels that bench/executor.py times.

// So that every platform, and the check, round alike.
#pragma OPENCL FP_CONTRACT OFF

kernel void mandelbrot(global uint *counts, float step, uint limit) {
  const float cx = get_global_id(0) * step - 2.0f;
  const float cy = get_global_id(1) * step - 1.5f;
  float x = 0, y = 0;
  uint count = 0;
  while (count < limit && x * x + y * y <= 4.0f) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
    count++;
  }
  counts[get_global_id(1) * get_global_size(0) + get_global_id(0)] = count;
}

#define RIGHT(x, n) rotate(x, 32u - n)

// Hashes a 32-byte message, then its digest, and so on. The host defines the standard's two tables.
kernel void sha256(global uint *digests, global const uint *messages, uint repeats) {
  const uint first[8] = {INITIAL_HASH};
  const uint added[64] = {ROUND_CONSTANTS};
  const size_t place = 8 * get_global_id(0);
  uint digest[8];
  for (int i = 0; i < 8; i++) digest[i] = messages[place + i];
  for (uint repeat = 0; repeat < repeats; repeat++) {
    uint w[16] = {0, 0, 0, 0, 0, 0, 0, 0, 0x80000000, 0, 0, 0, 0, 0, 0, 256};
    for (int i = 0; i < 8; i++) w[i] = digest[i];
    uint a = first[0], b = first[1], c = first[2], d = first[3], e = first[4], f = first[5], g = first[6], h = first[7];
#pragma unroll
    for (int i = 0; i < 64; i++) {
      if (i >= 16) {
        const uint early = w[(i + 1) % 16], late = w[(i + 14) % 16];
        w[i % 16] += (RIGHT(early, 7) ^ RIGHT(early, 18) ^ early >> 3) + w[(i + 9) % 16] +
                     (RIGHT(late, 17) ^ RIGHT(late, 19) ^ late >> 10);
      }
      const uint t1 = h + (RIGHT(e, 6) ^ RIGHT(e, 11) ^ RIGHT(e, 25)) + (e & f ^ ~e & g) + added[i] + w[i % 16];
      const uint t2 = (RIGHT(a, 2) ^ RIGHT(a, 13) ^ RIGHT(a, 22)) + (a & b ^ a & c ^ b & c);
      h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    const uint state[8] = {a, b, c, d, e, f, g, h};
    for (int i = 0; i < 8; i++) digest[i] = first[i] + state[i];
  }
  for (int i = 0; i < 8; i++) digests[place + i] = digest[i];
}

#define TILE 16

// Square matrices, whose side is a multiple of the tile's.
kernel void matrix_product(global float *product, global const float *a, global const float *b, int side) {
  local float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = get_local_id(0), y = get_local_id(1);
  const int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < side; start += TILE) {
    a_tile[y][x] = a[row * side + start + x];
    b_tile[y][x] = b[(start + y) * side + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum = fma(a_tile[y][k], b_tile[k][x], sum);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  product[row * side + column] = sum;
}

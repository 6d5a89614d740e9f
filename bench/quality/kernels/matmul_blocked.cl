// The product of square matrices, with 4 x 4 results in the registers of each work-item.
#define TILE 32
#define DEPTH 16
#define EACH 4
#define SIDE (TILE / EACH)

kernel void matmul_blocked(global const float *a, global const float *b, global float *c, int n) {
  local float a_tile[DEPTH][TILE], b_tile[DEPTH][TILE];
  int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  float sums[EACH][EACH] = {0};
  for (int t = 0; t < n; t += DEPTH) {
    for (int part = 0; part < DEPTH * TILE / (SIDE * SIDE); part++) {
      int i = part * SIDE * SIDE + y * SIDE + x;
      a_tile[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * n + t + i % DEPTH];
      b_tile[i / TILE][i % TILE] = b[(t + i / TILE) * n + left + i % TILE];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < DEPTH; k++) {
      for (int j = 0; j < EACH; j++) {
        for (int i = 0; i < EACH; i++) sums[j][i] += a_tile[k][y + j * SIDE] * b_tile[k][x + i * SIDE];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int j = 0; j < EACH; j++) {
    for (int i = 0; i < EACH; i++) c[(top + y + j * SIDE) * n + left + x + i * SIDE] = sums[j][i];
  }
}

// Transposes a square matrix through a padded tile.
#define TILE 32
#define ROWS 8

kernel void transpose(global const float *in, global float *out, int n) {
  local float tile[TILE][TILE + 1];
  int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
  for (int j = 0; j < TILE; j += ROWS) tile[y + j][x] = in[(top + y + j) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < TILE; j += ROWS) out[(left + y + j) * n + top + x] = tile[x][y + j];
}

// An integer dot product, with a work-group of fixed size and one atomic for each.
#define SIZE 128

kernel void dot_product(global const int4 *a, global const int4 *b, global int *total, int each) {
  local int partial[SIZE];
  int lid = get_local_id(0), first = get_group_id(0) * SIZE * each + lid;
  int4 sum = 0;
  for (int i = 0; i < each; i++) sum += a[first + i * SIZE] * b[first + i * SIZE];
  partial[lid] = sum.x + sum.y + sum.z + sum.w;
  for (int step = SIZE / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < step) partial[lid] += partial[lid + step];
  }
  if (lid == 0) atomic_add(total, partial[0]);
}

// Blelloch's exclusive prefix sums of two elements for each work-item.
kernel void scan(global const int *in, global int *out, local int *sums) {
  int lid = get_local_id(0), n = 2 * get_local_size(0), first = get_group_id(0) * n;
  sums[2 * lid] = in[first + 2 * lid];
  sums[2 * lid + 1] = in[first + 2 * lid + 1];
  int offset = 1;
  for (int d = n >> 1; d > 0; d >>= 1, offset *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < d) sums[offset * (2 * lid + 2) - 1] += sums[offset * (2 * lid + 1) - 1];
  }
  if (lid == 0) sums[n - 1] = 0;
  for (int d = 1; d < n; d *= 2) {
    offset >>= 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lid < d) {
      int left = offset * (2 * lid + 1) - 1, right = offset * (2 * lid + 2) - 1;
      int moved = sums[left];
      sums[left] = sums[right];
      sums[right] += moved;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[first + 2 * lid] = sums[2 * lid];
  out[first + 2 * lid + 1] = sums[2 * lid + 1];
}

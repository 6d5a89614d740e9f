// Hillis and Steele's inclusive prefix sums.
#define SIZE 256

kernel void scan_doubling(global const int *in, global int *out) {
  local int sums[SIZE];
  uint lid = get_local_id(0);
  sums[lid] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint offset = 1; offset < SIZE; offset <<= 1) {
    int before = lid >= offset ? sums[lid - offset] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[lid] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = sums[lid];
}

// A radix-2 transform of 256 points for each work-group, in local memory, with a table of twiddle factors.
#define BITS 8
#define POINTS (1 << BITS)

uint reversed(uint index) {
  uint result = 0;
  for (int bit = 0; bit < BITS; bit++) result = result << 1 | (index >> bit & 1);
  return result;
}

kernel void fft(global const float2 *in, global const float2 *twiddles, global float2 *out) {
  local float2 points[POINTS];
  uint lid = get_local_id(0), first = get_group_id(0) * POINTS;
  for (uint i = lid; i < POINTS; i += POINTS / 2) points[reversed(i)] = in[first + i];
  for (uint span = 1; span < POINTS; span *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint k = lid % span, i = (lid - k) * 2 + k;
    float2 w = twiddles[k * (POINTS / 2 / span)], even = points[i], odd = points[i + span];
    float2 turned = (float2)(odd.x * w.x - odd.y * w.y, odd.x * w.y + odd.y * w.x);
    points[i] = even + turned;
    points[i + span] = even - turned;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = lid; i < POINTS; i += POINTS / 2) out[first + i] = points[i];
}

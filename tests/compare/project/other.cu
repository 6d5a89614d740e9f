// A second module, with a function for the first to call and a static kernel of the same name as one there.

__device__ float far_away(const float* values, int index) {
  float table[50];
  for (int each = 0; each < 50; ++each) table[each] = values[each];
  table[index] += 1;
  return table[index + 1];
}

static __global__ void quiet(float* out) { *out = 2; }

void launch_other(float* out) { quiet<<<1, 1>>>(out); }

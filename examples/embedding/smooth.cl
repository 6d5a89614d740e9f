#include <weights.h>

kernel void smooth(global float *out, global const float *in) {
  const int index = get_global_id(0);
  float sum = 0;
  for (int tap = 0; tap <= 2 * RADIUS; ++tap) sum += weights[tap] * in[index + tap];
  out[index] = sum;
}

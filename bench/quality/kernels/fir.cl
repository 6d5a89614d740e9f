// A filter whose length is an argument.
kernel void fir(global const float *signal, global const float *taps, global float *out, uint length) {
  uint id = get_global_id(0);
  float sum = 0;
  for (uint i = 0; i < length; i++) sum += taps[i] * signal[id + i];
  out[id] = sum;
}

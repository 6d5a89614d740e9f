// One radix-4 pass of Stockham's transform, which joins transforms of `span` points.
float2 turn(float2 z, float angle) {
  float c = cos(angle), s = sin(angle);
  return (float2)(z.x * c - z.y * s, z.x * s + z.y * c);
}

kernel void fft_pass(global const float2 *in, global float2 *out, int span) {
  int i = get_global_id(0), quarter = get_global_size(0), k = i & (span - 1);
  float angle = -M_PI_F * k / (2 * span);
  float2 a = in[i], b = turn(in[i + quarter], angle);
  float2 c = turn(in[i + 2 * quarter], 2 * angle), d = turn(in[i + 3 * quarter], 3 * angle);
  float2 across = (float2)(b.y - d.y, d.x - b.x);
  out += (i - k) * 4 + k;
  out[0] = a + c + (b + d);
  out[span] = a - c + across;
  out[2 * span] = a + c - (b + d);
  out[3 * span] = a - c - across;
}

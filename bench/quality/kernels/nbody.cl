// The acceleration of each body by all the others.
kernel void nbody(global const float4 *bodies, global float4 *accelerations, int n, float softening) {
  int id = get_global_id(0);
  float4 own = bodies[id];
  float3 sum = 0;
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float3 d = other.xyz - own.xyz;
    float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
    sum += other.w * inverse * inverse * inverse * d;
  }
  accelerations[id] = (float4)(sum, 0);
}

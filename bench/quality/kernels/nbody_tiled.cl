// The acceleration of each body by all the others, which pass through local memory.
kernel void nbody_tiled(global const float4 *bodies, global float4 *accelerations, int n, float softening,
                        local float4 *tile) {
  int lid = get_local_id(0), size = get_local_size(0);
  float4 own = bodies[get_global_id(0)], sum = 0;
  for (int first = 0; first < n; first += size) {
    tile[lid] = bodies[first + lid];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < size; j++) {
      float4 d = tile[j] - own;
      d.w = 0;
      float inverse = 1 / sqrt(dot(d, d) + softening);
      sum += tile[j].w * inverse * inverse * inverse * d;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  accelerations[get_global_id(0)] = sum;
}

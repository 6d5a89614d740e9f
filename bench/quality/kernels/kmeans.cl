// The nearest centre to each point.
kernel void kmeans(global const float *points, global const float *centres, global int *nearest, int count,
                   int features) {
  int id = get_global_id(0), n = get_global_size(0), best = 0;
  float least = FLT_MAX;
  for (int c = 0; c < count; c++) {
    float distance = 0;
    for (int f = 0; f < features; f++) {
      float d = points[f * n + id] - centres[c * features + f];
      distance += d * d;
    }
    if (distance < least) least = distance, best = c;
  }
  nearest[id] = best;
}

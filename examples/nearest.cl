// The mean distance from each point to its
// nearest neighbours.
#define KEPT 40

float square(float2 a, float2 b) {
  const float2 d = a - b;
  return d.x * d.x + d.y * d.y;
}

kernel void nearest(global float2 *points,
                    global float *means, int n) {
  const int id = get_global_id(0);
  float best[KEPT + 1];
  for (int i = 0; i < n; ++i) {
    float d = square(points[id], points[i]);
    int at = min(i, KEPT);
    for (; at > 0 && best[at - 1] > d; --at)
      best[at] = best[at - 1];
    best[at] = d;
  }
  float sum = 0;
  for (int i = 0; i < min(n, KEPT); ++i)
    sum += sqrt(best[i]);
  means[id] = sum / min(n, KEPT);
}

// Sorts by counting the keys that come before each.
kernel void rank_sort(global const uint *in, global uint *out, int n) {
  int id = get_global_id(0), rank = 0;
  uint key = in[id];
  for (int j = 0; j < n; j++) {
    uint other = in[j];
    if (other < key || (other == key && j < id)) rank++;
  }
  out[rank] = key;
}

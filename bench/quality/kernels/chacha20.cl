// Encrypts one block of 64 bytes for each work-item.
#define QUARTER(a, b, c, d)                                                                         \
  x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 16u), x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 12u),     \
  x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 8u), x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 7u)

kernel void chacha20(global const uint *state, global const uint *plain, global uint *cipher) {
  uint id = get_global_id(0);
  uint start[16], x[16];
  for (int i = 0; i < 16; i++) start[i] = state[i];
  start[12] += id;
  for (int i = 0; i < 16; i++) x[i] = start[i];
  for (int i = 0; i < 10; i++) {
    QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
    QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
  }
  for (int i = 0; i < 16; i++) cipher[id * 16 + i] = plain[id * 16 + i] ^ (x[i] + start[i]);
}

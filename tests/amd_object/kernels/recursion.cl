// Recursion.
#define ID ((uint)get_global_id(0))
#define CALLED __attribute__((noinline))

uint fibonacci(uint n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

kernel void fibonaccis(global uint *out, int n) { out[ID] = fibonacci(ID % n); }

// It has a fixed frame, between those of the stack.
CALLED uint scramble(uint x) {
  uint table[6];
  for (int i = 0; i < 6; ++i) table[i] = x * (i + 3);
  return table[x % 6] + fibonacci(x % 4);
}

kernel void flat(global uint *out) { out[ID] = ID; }

CALLED uint odd(uint depth, private uint *above, local uint *tile);

// Each depth has its own array, which the next one changes, and masks that outlive a call.
CALLED uint even(uint depth, private uint *above, local uint *tile) {
  uint own[5] __attribute__((aligned(32))) = {depth, above[depth % 5], tile[depth % 64], 3, 4};
  for (uint round = 0; depth != 0 && round <= (depth == 2) * (ID % 3); ++round) own[round] += odd(depth - 1, own, tile);
  above[depth % 5] += own[(depth + 1) % 5];
  return own[0] ^ own[1] * own[2] + own[3] + (size_t)own % 32;
}

CALLED uint odd(uint depth, private uint *above, local uint *tile) {
  const uint kept = scramble(depth + get_group_id(0));
  return depth == 0 ? kept : even(depth - 1, above, tile) * kept + get_local_size(0);
}

kernel void mutual(global uint *out, int n) {
  local uint tile[64];
  if (get_local_id(0) < 64) tile[get_local_id(0)] = ID * ID;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint first[5] = {1, 2, 3, 4, ID};
  out[ID] = even(n + ID % 4, first, tile) + first[ID % 5];
}

// More words than go in registers, both ways.
CALLED ulong16 turn(ulong16 a, ulong16 b, uint depth) {
  return depth == 0 ? a - b : turn(b.s123456789abcdef0, a + depth, depth - 1) * 3 + a;
}

kernel void many_arguments(global uint *out, int n) {
  const ulong16 start = (ulong16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) * ID;
  const ulong16 all = turn(start, start << 33, ID % n);
  const ulong4 some = all.lo.lo + all.lo.hi * 3 + all.hi.lo * 5 + all.hi.hi * 7;
  out[ID] = (some.x + some.y * 11 + some.z * 13 + some.w) % 1000003;
}

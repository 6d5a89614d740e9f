// The kernels that llvm_code_test.cpp runs.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

#define ID ((uint)get_global_id(0))

#define ARITHMETIC(type)                                                                                     \
  kernel void type##s(global type *out, global const type *x, global const type *y) {                        \
    const type a = x[ID], b = y[ID];                                                                         \
    int power;                                                                                               \
    const type mantissa = __builtin_isfinite(a) ? frexp(a, &power) : (power = 0, a);                         \
    vstore8((type##8)(a / b, __builtin_elementwise_sqrt(a), __builtin_elementwise_fma(a, -b, fabs(b)),       \
                      __builtin_elementwise_roundeven(a), __builtin_elementwise_ldexp(mantissa, power - 3),  \
                      a < b ? a - b : floor(b), __builtin_isnormal(a), a != a ? 0 : (int)clamp(a, (type)-9e8, (type)9e8)), \
            ID, out);                                                                                        \
  }
ARITHMETIC(float)
ARITHMETIC(double)

kernel void integers(global long *out, global const long *x, global const long *y, long uniform) {
  const long a = x[ID], b = y[ID];
  vstore8((long8)(a / b, (ulong)a % (ulong)b, a * uniform / 7 + uniform / 1000003, a >> (b & 63), rotate((uint)a, (uint)b),
                  popcount(a) + clz(b), add_sat((int)a, (int)b), mul_hi((ulong)a, (ulong)b)),
          ID, out);
}

kernel void shorts(global short2 *out, global const short2 *x) {
  const short2 a = x[ID], b = x[ID ^ 1];
  out[2 * ID] = max(a * b.yx, b) + (a >> (short2)3);
  out[2 * ID + 1] = (short2)(sub_sat(a.x, b.y), (uchar)a.y / ((uchar)b.x | 1));
}

kernel void halves(global float *out, global const int *x) {
  const half2 a = (half2)(x[ID] & 15, x[ID] >> 4 & 15), b = a * a.yx - (half2)(0.5h, 3.0h);
  vstore4((float4)(b.x, b.y, fma((float)b.x, 3.0f, (float)a.y), (b.x + 0.5h) / 4.0h < a.y ? -a.x : a.y), ID, out);
}

kernel void indices(global uint *out) {
  const size_t place = get_global_id(0) - get_global_offset(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
  out[place] = get_global_id(0) + 100 * get_local_id(1) + 1000 * get_group_id(2) + 10000 * get_work_dim() + 100000 * get_num_groups(1);
}

kernel void sum(global uint *out, global const uint *x, local uint *tile) {
  local uint *largest = tile + get_local_size(0);
  const uint own = get_local_id(0);
  if (own == 0) *largest = 0;
  tile[own] = x[ID];
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_max(largest, tile[own ^ 64]);
  for (uint step = get_local_size(0) / 2; step != 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < step) tile[own] += tile[own + step];
  }
  atomic_add(out + 2, x[ID] & 1);
  if (own != 0) return;
  atomic_add(out, tile[0]);
  for (uint seen = 0, old; (old = atomic_cmpxchg(out + 1, seen, max(seen, *largest))) != seen;) seen = old;
}

constant int squares[] = {0, 1, 4, 9}, cubes[] = {0, 1, 8, 27};
constant int *constant tables[] = {squares, cubes};
typedef struct { char first; long second; } Padded;

__attribute__((noinline)) int fibonacci(int n, private int *next) {
  int current = 0;
  for (; n != 0; --n) current = (*next += current) - current;
  return current;
}

kernel void places(global int *out, Padded padded, int chosen) {
  int array[40], next = 1;
  for (int i = 0; i < 40; ++i) array[i] = i * ID;
  int16 vector = vload16(0, array);
  vector[chosen] = padded.first;
  vstore4((int4)(array[ID % 40], vector[chosen + 1] + vector[5], fibonacci(ID % 8, &next), tables[ID & 1][ID & 3] + padded.second), ID, out);
}

kernel void triples(global float3 *out, global const float *x) { out[ID] = (float3)(x[ID], 1, 2); }

#ifdef __gfx942__  // It lacks these, and its permutation spans all 64 lanes.
#define __builtin_amdgcn_permlanex16(...) __builtin_amdgcn_ds_bpermute(4 * (ID ^ 37), own)
#define __builtin_amdgcn_mov_dpp8 __builtin_amdgcn_permlanex16
#define __builtin_amdgcn_ds_permute __builtin_amdgcn_permlanex16
#endif

kernel void across(global int *out) {
  const int own = 3 * ID + 1;
  vstore8((int8)(__builtin_amdgcn_ds_bpermute(4 * (ID ^ 5), own), __builtin_amdgcn_update_dpp(-1, own, 0x111, 15, 15, false),
                 __builtin_amdgcn_readlane(own, 7), __builtin_amdgcn_ds_swizzle(own, 0x041f),
                 __builtin_amdgcn_permlanex16(0, own, 0x76543210, 0xfedcba98, false, false),
                 __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)), __builtin_amdgcn_mov_dpp8(own, 0),
                 __builtin_amdgcn_ds_permute(4 * (ID + 1), own)),
          ID, out);
}

kernel void turns(global double *out, double x) { out[ID] = __builtin_amdgcn_trig_preop(x, ID); }

kernel void greet(int number, float real) {
  printf("%d: %s %5.2f %v4hhd %#lx %v2hlf%%\n", number + ID, "words", real, (char4)(1, -2, 3, 4), 1ul << 40, (float2)(real, 1));
}

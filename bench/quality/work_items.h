// Work-item functions for Clang's vendor targets, with a global offset of zero. libclc 22 reads AMD's offset from the
// wrong place, and has none for NVIDIA.
#ifdef __AMDGCN__
#define DEFINE_AXIS(a)                                                                   \
  static size_t __local_id_##a(void) { return __builtin_amdgcn_workitem_id_##a(); }      \
  static size_t __group_id_##a(void) { return __builtin_amdgcn_workgroup_id_##a(); }     \
  static size_t __local_size_##a(void) { return __builtin_amdgcn_workgroup_size_##a(); } \
  static size_t __global_size_##a(void) { return __builtin_amdgcn_grid_size_##a(); }
#else
#define DEFINE_AXIS(a)                                                             \
  static size_t __local_id_##a(void) { return __nvvm_read_ptx_sreg_tid_##a(); }    \
  static size_t __group_id_##a(void) { return __nvvm_read_ptx_sreg_ctaid_##a(); }  \
  static size_t __local_size_##a(void) { return __nvvm_read_ptx_sreg_ntid_##a(); } \
  static size_t __global_size_##a(void) { return __local_size_##a() * __nvvm_read_ptx_sreg_nctaid_##a(); }
#endif

DEFINE_AXIS(x)
DEFINE_AXIS(y)
DEFINE_AXIS(z)

#define ALONG(d, name) ((d) == 0 ? __##name##_x() : (d) == 1 ? __##name##_y() : __##name##_z())
#define get_local_id(d) ALONG(d, local_id)
#define get_group_id(d) ALONG(d, group_id)
#define get_local_size(d) ALONG(d, local_size)
#define get_global_size(d) ALONG(d, global_size)
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))

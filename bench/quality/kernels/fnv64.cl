// FNV-1a of strings that differ in length.
kernel void fnv64(global const uchar *text, global const uint *starts, global ulong *hashes) {
  size_t id = get_global_id(0);
  ulong hash = 0xcbf29ce484222325UL;
  for (uint i = starts[id]; i < starts[id + 1]; i++) hash = (hash ^ text[i]) * 0x100000001b3UL;
  hashes[id] = hash;
}

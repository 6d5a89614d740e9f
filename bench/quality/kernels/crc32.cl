// CRC-32 of one record for each work-item, a byte at a time, with a table that the work-group builds.
kernel void crc32(global const uchar *records, global uint *sums, int length) {
  local uint table[256];
  for (uint i = get_local_id(0); i < 256; i += get_local_size(0)) {
    uint entry = i;
    for (int bit = 0; bit < 8; bit++) entry = entry & 1 ? 0xedb88320 ^ (entry >> 1) : entry >> 1;
    table[i] = entry;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  int id = get_global_id(0);
  uint crc = 0xffffffff;
  for (int i = 0; i < length; i++) crc = table[(crc ^ records[id * length + i]) & 0xff] ^ (crc >> 8);
  sums[id] = ~crc;
}

// Everyday kernels whose threads work together through shared memory, barriers and atomics.

#include <algorithm>
#include <numeric>
#include <random>

#include "support/harness.h"

namespace heddle::test {
namespace {

template <typename Element>
std::vector<Element> random_below(size_t count, uint32_t bound) {
  std::mt19937 random(count);
  return generate<Element>(count, [&](size_t) { return random() % bound; });
}

TEST(Cooperative, Reduction) {
  const auto numbers = random_below<int>(5000, 1'000'000'000);
  opencl(R"(kernel void sum(volatile global long *total, global const int *restrict x, local long *partial, uint n) {
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    size_t me = get_local_id(0);
    long own = 0;
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) own += x[i];
    partial[me] = own;
    for (uint stride = get_local_size(0) / 2; stride > 0; stride >>= 1) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (me < stride) partial[me] += partial[me + stride];
    }
    if (me == 0) atom_add(total, partial[0]);
  })")
      .check("sum", {.grid = {3}, .block = {256}},
             {out<int64_t>({std::accumulate(numbers.begin(), numbers.end(), int64_t{0})}), in(numbers), shared(256 * 8),
              5000U});
}

TEST(Cooperative, WorkEfficientScan) {
  const auto numbers = random_below<uint32_t>(512, 1000);
  std::vector<uint32_t> sums(512);
  for (const int start : {0, 256}) std::exclusive_scan(&numbers[start], &numbers[start] + 256, &sums[start], 0U);
  opencl(R"(kernel void scan(global uint2 *out, global const uint2 *x) {
    local uint tree[256];
    int me = get_local_id(0), offset = 1;
    vstore2(x[get_global_id(0)], me, tree);
    for (int pairs = 128; pairs > 0; pairs >>= 1, offset *= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (me < pairs) tree[offset * (2 * me + 2) - 1] += tree[offset * (2 * me + 1) - 1];
    }
    if (me == 0) tree[255] = 0;
    for (int pairs = 1; pairs < 256; pairs *= 2) {
      offset >>= 1;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (me >= pairs) continue;
      int left = offset * (2 * me + 1) - 1, right = left + offset;
      uint carried = tree[left];
      tree[left] = tree[right];
      tree[right] += carried;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = vload2(me, tree);
  })")
      .check("scan", {.grid = {2}, .block = {128}}, {out(sums), in(numbers)});
}

TEST(Cooperative, TiledMatrixProduct) {
  constexpr int rows = 21;
  constexpr int inner = 37;
  constexpr int columns = 40;
  // Small whole numbers keep the sums exact, fused or not.
  const auto a = random_below<float>(rows * inner, 20);
  const auto b = random_below<float>(inner * columns, 20);
  const auto product = generate<float>(rows * columns, [&](size_t index) {
    float sum = 0;
    for (int k = 0; k < inner; ++k) sum += a[index / columns * inner + k] * b[k * columns + index % columns];
    return sum;
  });
  opencl(R"(#define TILE 16
    kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
    void multiply(global float *restrict c, global const float *restrict a, global const float *restrict b,
                  int rows, int inner, int columns) {
      local float a_tile[TILE][TILE], b_tile[TILE][TILE + 1];
      int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
      float sum = 0;
      for (int start = 0; start < inner; start += TILE) {
        a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      if (row < rows && column < columns) c[row * columns + column] = sum;
    })")
      .check("multiply", {.grid = {3, 2}, .block = {16, 16}}, {out(product), in(a), in(b), rows, inner, columns});
}

TEST(Cooperative, Histogram) {
  const auto bytes = random_below<uint8_t>(4000, 200);
  std::vector<uint32_t> counts(256);
  for (const uint8_t byte : bytes) ++counts[byte];
  opencl(R"(kernel void histogram(global uint *counts, global const uchar4 *words, int n) {
    local uint own[256];
    for (int i = get_local_id(0); i < 256; i += get_local_size(0)) own[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
      uchar4 word = words[i];
      atomic_inc(&own[word.x]); atomic_inc(&own[word.y]); atomic_inc(&own[word.z]); atomic_inc(&own[word.w]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < 256; i += get_local_size(0)) if (own[i]) atomic_add(&counts[i], own[i]);
  })")
      .check("histogram", {.grid = {3}, .block = {100}}, {out(counts), in(bytes), 1000});
}

TEST(Cooperative, StencilWithAHalo) {
  constexpr int width = 24;
  constexpr int height = 16;
  const auto image = random_below<int16_t>(width * height, 65536);
  const auto blurred = generate<int16_t>(image.size(), [&](size_t index) {
    int sum = 0;
    for (const int dy : {-1, 0, 1}) {
      for (const int dx : {-1, 0, 1}) {
        const int y = std::clamp(static_cast<int>(index / width) + dy, 0, height - 1);
        const int x = std::clamp(static_cast<int>(index % width) + dx, 0, width - 1);
        sum += (2 - std::abs(dx)) * (2 - std::abs(dy)) * image[y * width + x];
      }
    }
    return sum / 16;
  });
  opencl(R"(kernel void blur(global short *out, global const short *image, int2 size) {
    const int weights[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
    local short tile[10][10];
    int2 me = (int2)(get_local_id(0), get_local_id(1)), corner = 8 * (int2)(get_group_id(0), get_group_id(1));
    for (int i = me.y * 8 + me.x; i < 100; i += 64) {
      int2 from = clamp(corner + (int2)(i % 10, i / 10) - 1, (int2)0, size - 1);
      tile[i / 10][i % 10] = image[from.y * size.x + from.x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int y = 0; y < 3; y++) for (int x = 0; x < 3; x++) sum += weights[y][x] * tile[me.y + y][me.x + x];
    out[(corner.y + me.y) * size.x + corner.x + me.x] = sum / 16;
  })")
      .check("blur", {.grid = {3, 2}, .block = {8, 8}}, {out(blurred), in(image), by_value(std::array{width, height})});
}

TEST(Cooperative, BitonicSort) {
  const auto keys = random_below<uint32_t>(256, UINT32_MAX);
  auto sorted = keys;
  std::ranges::sort(sorted);
  opencl(R"(void order(local uint *low, local uint *high, bool ascending) {
      if ((*low > *high) == ascending) { uint held = *low; *low = *high; *high = held; }
    }
    kernel void sort(global uint *keys, local uint *tile) {
      uint me = get_local_id(0);
      tile[me] = keys[me];
      for (uint run = 2; run <= get_local_size(0); run <<= 1) {
        for (uint distance = run / 2; distance > 0; distance >>= 1) {
          barrier(CLK_LOCAL_MEM_FENCE);
          if ((me ^ distance) > me) order(&tile[me], &tile[me ^ distance], (me & run) == 0);
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      keys[me] = tile[me];
    })")
      .check("sort", {.block = {256}}, {inout(keys, sorted), shared(1024)});
}

}  // namespace
}  // namespace heddle::test

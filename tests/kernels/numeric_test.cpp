// Everyday kernels that mostly compute.

#include <cmath>
#include <numbers>

#include "support/harness.h"

namespace heddle::test {
namespace {

/// SHA-256's constants: the first 32 bits of the fractions of the roots of the first primes.
std::vector<uint32_t> root_fractions(size_t count, long double exponent) {
  std::vector<uint32_t> fractions;
  for (unsigned number = 2; fractions.size() < count; ++number) {
    unsigned factor = 2;
    while (number % factor != 0) ++factor;
    if (factor == number)
      fractions.push_back(static_cast<uint32_t>(std::fmod(std::pow(number, exponent), 1.0L) * 0x1p32L));
  }
  return fractions;
}

TEST(Numeric, Sha256GivesThePublishedDigests) {
  std::vector<char> messages(3 * 64);
  std::ranges::copy(std::string_view("abc"), &messages[64]);
  std::ranges::copy(std::string_view("The quick brown fox jumps over the lazy dog"), &messages[128]);
  const std::vector<uint32_t> digests = {0xe3b0c442, 0x98fc1c14, 0x9afbf4c8, 0x996fb924, 0x27ae41e4, 0x649b934c,
                                         0xa495991b, 0x7852b855, 0xba7816bf, 0x8f01cfea, 0x414140de, 0x5dae2223,
                                         0xb00361a3, 0x96177a9c, 0xb410ff61, 0xf20015ad, 0xd7a8fbb3, 0x07d78094,
                                         0x69ca9abc, 0xb0082e4f, 0x8d5651e4, 0x6d3cdb76, 0x2d02d0bf, 0x37c9e592};
  opencl(R"(#define ROTR(x, n) ((x) >> (n) | (x) << (32 - (n)))
    kernel void sha256(global uint *digests, global const uchar *messages, constant uint *start, constant uint *k) {
      global const uchar *message = messages + 64 * get_global_id(0);
      uint w[16] = {0}, s[8], length = 0;
      for (; message[length]; length++) w[length / 4] |= (uint)message[length] << (24 - length % 4 * 8);
      w[length / 4] |= 0x80u << (24 - length % 4 * 8);
      w[15] = 8 * length;
      for (int i = 0; i < 8; i++) s[i] = start[i];
      #pragma unroll
      for (int i = 0; i < 64; i++) {
        if (i >= 16) {
          uint x = w[(i - 15) & 15], y = w[(i - 2) & 15];
          w[i & 15] += (ROTR(x, 7) ^ ROTR(x, 18) ^ x >> 3) + w[(i - 7) & 15] + (ROTR(y, 17) ^ ROTR(y, 19) ^ y >> 10);
        }
        uint t1 = s[7] + (ROTR(s[4], 6) ^ ROTR(s[4], 11) ^ ROTR(s[4], 25)) + bitselect(s[6], s[5], s[4]) + k[i] + w[i & 15];
        uint t2 = (rotate(s[0], 30u) ^ rotate(s[0], 19u) ^ rotate(s[0], 10u)) + (s[0] & s[1] | s[2] & (s[0] | s[1]));
        for (int j = 7; j > 0; j--) s[j] = s[j - 1];
        s[4] += t1;
        s[0] = t1 + t2;
      }
      for (int i = 0; i < 8; i++) digests[8 * get_global_id(0) + i] = start[i] + s[i];
    })")
      .check("sha256", {.block = {3}},
             {out(digests), in(messages), in(root_fractions(8, 0.5L)), in(root_fractions(64, 1 / 3.0L))});
}

TEST(Numeric, Mandelbrot) {
  constexpr int width = 50;
  constexpr int limit = 100;
  const auto times = generate<int>(width * 32, [](size_t index) {
    const size_t row = index / width;
    const float x = static_cast<float>(index % width) / 16 - 2;
    const float y = static_cast<float>(row) / 16 - 1;
    int step = 0;
    for (float real = x, imaginary = y; step < limit && real * real + imaginary * imaginary <= 4; ++step) {
      imaginary = 2 * std::exchange(real, real * real - imaginary * imaginary + x) * imaginary + y;
    }
    return step;
  });
  opencl(R"(#pragma OPENCL FP_CONTRACT OFF
    kernel void mandelbrot(global int *times, int width, float scale, int limit) {
      int column = get_global_id(0), row = get_global_id(1), step = 0;
      if (column >= width) return;
      float2 c = (float2)(column, row) * scale - (float2)(2, 1);
      for (float2 z = c; step < limit; step++) {
        if (z.x * z.x + z.y * z.y > 4) break;
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
      }
      times[row * width + column] = step;
    })")
      .check("mandelbrot", {.grid = {4, 8}, .block = {16, 4}}, {out(times), width, 0.0625F, limit});
}

TEST(Numeric, NBody) {
  constexpr size_t count = 96;
  const auto bodies =
      generate<float>(4 * count, [](size_t i) { return static_cast<double>(i * i * 7919 % 997) / 100; });
  const auto forces = generate<float>(4 * count, [&](size_t index) {
    const float* own = &bodies[index / 4 * 4];
    double sum = 0;
    for (const float* other = bodies.data(); other != bodies.data() + bodies.size() && index % 4 < 3; other += 4) {
      const double distance =
          std::hypot(double{other[0]} - own[0], double{other[1]} - own[1], double{other[2]} - own[2]);
      sum += other[3] * (other[index % 4] - own[index % 4]) / std::pow(distance * distance + 0.25, 1.5);
    }
    return sum;
  });
  opencl(
      R"(kernel void attract(global float4 *forces, global const float4 *bodies, local float4 *tile, float softening) {
    float3 own = bodies[get_global_id(0)].xyz, sum = 0;
    for (size_t start = 0; start < get_global_size(0); start += get_local_size(0)) {
      tile[get_local_id(0)] = bodies[start + get_local_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int i = 0; i < get_local_size(0); i++) {
        float3 apart = tile[i].xyz - own;
        float inverse = rsqrt(dot(apart, apart) + softening);
        sum += tile[i].w * inverse * inverse * inverse * apart;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    forces[get_global_id(0)] = (float4)(sum, 0);
  })")
      .check("attract", {.grid = {2}, .block = {48}}, {out(forces, 1e-4), in(bodies), shared(48 * 16), 0.25F});
}

TEST(Numeric, BlackScholesInDoublePrecision) {
  const auto prices = generate<double>(70, [](size_t i) { return 5 + 0.7 * static_cast<double>(i); });
  const auto calls = generate<double>(70, [&](size_t i) {
    const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    const double d = (std::log(prices[i] / 30) + 0.02 + 0.045) / 0.3;
    return prices[i] * normal(d) - 30 * std::exp(-0.02) * normal(d - 0.3);
  });
  opencl(R"(double normal(double x) { return erfc(-x * M_SQRT1_2) / 2; }
    kernel void price(global double *calls, global const double *prices, double strike, double rate, double spread) {
      double now = prices[get_global_id(0)], d = (log(now / strike) + rate + spread * spread / 2) / spread;
      calls[get_global_id(0)] = now * normal(d) - strike * exp(-rate) * normal(d - spread);
    })")
      .check("price", {.block = {70}}, {out(calls, 1e-12), in(prices), 30.0, 0.02, 0.3});
}

}  // namespace
}  // namespace heddle::test

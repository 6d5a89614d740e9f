#include <heddle/heddle.hpp>
#include <iostream>
#include <vector>

constexpr const char* source = R"(
  #include "step.h"
  template <class T> __global__ void count(T *out, T first) { out[threadIdx.x] = first + STEP * threadIdx.x; }
  template __global__ void count(int*, int);
)";

int main() {
  try {
    heddle::Options options;
    options.target("gfx1100").flag("-xnvrtc").header("step.h", "#define STEP 10");
    const heddle::Program program = heddle::compile("count.cu", source, options);
    const heddle::Kernel kernel = program.kernel("count<int>");
    std::cout << kernel.readable_name() << " may have " << kernel.max_threads() << " threads\n";

    std::vector<int> numbers(4);
    kernel.run(heddle::Launch({1}, {4}).buffer(numbers).value(7).timeout(10));
    std::cout << numbers.front() << " to " << numbers.back() << '\n';
  } catch (const heddle::Error& error) {
    std::cerr << error.what();
    return 1;
  }
}

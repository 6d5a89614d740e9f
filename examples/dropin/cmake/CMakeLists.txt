# An ordinary CUDA project, which knows nothing of Heddle. To build it with Heddle:
#
#   cmake -S examples/dropin/cmake -B /tmp/sobol -DCMAKE_CUDA_COMPILER_LAUNCHER="heddle;launch"
#   HEDDLE_LOG=1 cmake --build /tmp/sobol
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The chips to compile for")
project(sobol LANGUAGES CXX CUDA)

add_library(sobol SHARED sobol.cu)

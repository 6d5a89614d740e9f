# Builds against an installed Heddle: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(embedding LANGUAGES C CXX)

find_package(Heddle REQUIRED)

# Compiling while the program runs.
add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE Heddle::heddle)

add_executable(from_cpp from_cpp.cpp)
target_compile_features(from_cpp PRIVATE cxx_std_17)
target_link_libraries(from_cpp PRIVATE Heddle::heddle)

# Compiling while it is built. This writes kernels/sm_90/smooth.ptx and kernels/gfx1100/smooth.hsaco.
heddle_add_kernels(kernels SOURCES smooth.cl TARGETS sm_90 gfx1100 DEFINITIONS RADIUS=1 INCLUDE_DIRECTORIES include)

# The tests build this with SOURCES set to one copy of the folder and then to another.
cmake_minimum_required(VERSION 3.25)
project(kernels LANGUAGES CUDA)

add_compile_options(-maxrregcount=32 -lineinfo -Xptxas=-v)
add_library(whole SHARED ${SOURCES}/kernels.cu ${SOURCES}/other.cu)
add_library(separable SHARED ${SOURCES}/kernels.cu ${SOURCES}/other.cu)
set_target_properties(separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_options(separable PRIVATE $<DEVICE_LINK:-Xnvlink=-v>)

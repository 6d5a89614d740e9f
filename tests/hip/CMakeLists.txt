heddle_tests(hip heddle_harness)
target_compile_definitions(hip_tests PRIVATE HEDDLE_HIP_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")

heddle_tests(amdgpu heddle_harness)
target_compile_definitions(amdgpu_tests PRIVATE HEDDLE_AMD_KERNELS="${PROJECT_SOURCE_DIR}/tests/amd_object/kernels")

# These tests are ordinary OpenCL programs: they reach the driver only through the system's loader.
find_package(OpenCL REQUIRED)
heddle_tests(opencl OpenCL::OpenCL ${CMAKE_DL_LIBS})
add_dependencies(opencl_tests heddle-opencl)
target_compile_definitions(opencl_tests PRIVATE CL_TARGET_OPENCL_VERSION=120 HEDDLE_DRIVER="$<TARGET_FILE:heddle-opencl>")

add_test(NAME opencl_ptx COMMAND opencl_tests)
set_tests_properties(opencl PROPERTIES ENVIRONMENT "HEDDLE_TARGET=;HEDDLE_SANITIZE=")
set_tests_properties(opencl_ptx PROPERTIES ENVIRONMENT "HEDDLE_TARGET=sm_90;HEDDLE_SANITIZE=")

add_test(NAME opencl_sanitized COMMAND opencl_tests --gtest_filter=Sanitizing.*)
set_tests_properties(opencl_sanitized PROPERTIES ENVIRONMENT "HEDDLE_TARGET=;HEDDLE_SANITIZE=1")

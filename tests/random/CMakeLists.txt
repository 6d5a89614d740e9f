find_package(OpenCL REQUIRED)
heddle_tests(random heddle_harness OpenCL::OpenCL)
target_compile_definitions(random_tests PRIVATE CL_TARGET_OPENCL_VERSION=120)

find_package(OpenCL REQUIRED)

add_library(heddle_random STATIC expressions.cpp generator.cpp shrink.cpp source_writer.cpp)
target_link_libraries(heddle_random PUBLIC heddle_harness)

add_executable(heddle-fuzz campaign.cpp compare.cpp main.cpp peer.cpp pocl.cpp)
target_link_libraries(heddle-fuzz PRIVATE heddle_random OpenCL::OpenCL)
target_compile_definitions(heddle-fuzz PRIVATE CL_TARGET_OPENCL_VERSION=120)
add_test(NAME fuzz COMMAND heddle-fuzz --seeds 0:100 --target sm_90 --target sm_30 --target gfx1100
         --target gfx1030 --target gfx1200 --target gfx942 --reread --verify)

add_executable(random_tests random_test.cpp round_trip_test.cpp)
target_link_libraries(random_tests PRIVATE heddle_random GTest::gtest_main)
add_test(NAME random COMMAND random_tests)

foreach(target heddle_random heddle-fuzz random_tests)
  heddle_use_prelude(${target} test_prelude)
endforeach()

# The harness that runs kernels for the tests of every other folder.
add_library(heddle_harness STATIC harness.cpp harness_arguments.cpp)
heddle_use_prelude(heddle_harness test_prelude)
target_include_directories(heddle_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(heddle_harness PUBLIC heddle_driver heddle_execute GTest::gtest)

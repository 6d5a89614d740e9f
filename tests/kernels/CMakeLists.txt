heddle_tests(kernels heddle_harness)
target_compile_definitions(kernels_tests PRIVATE FOUNDING_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/founding/"
                                                 HARD_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/hard/")

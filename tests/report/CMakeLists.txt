heddle_tests(report heddle_report)

# Only cuda_occupancy.h is wanted, and without it the test that needs it skips.
find_program(HEDDLE_PTXAS ptxas PATHS /usr/local/cuda/bin)
if(HEDDLE_PTXAS)
  file(REAL_PATH ${HEDDLE_PTXAS} ptxas)
  cmake_path(GET ptxas PARENT_PATH programs)
  set_source_files_properties(occupancy_test.cpp PROPERTIES COMPILE_OPTIONS -idirafter${programs}/../include)
endif()

find_package(GTest REQUIRED)

set(HEDDLE_TEST_OPTIONS "" CACHE STRING "Compiler options for the tests' own code only")
add_compile_options(${HEDDLE_TEST_OPTIONS})

heddle_prelude(test_prelude <gtest/gtest.h>)
target_link_libraries(test_prelude PRIVATE GTest::gtest)

# Every test inherits this from ctest, so that none touches the user's cache.
file(CONFIGURE OUTPUT environment.cmake CONTENT "set(ENV{HEDDLE_CACHE_DIR} \"@CMAKE_CURRENT_BINARY_DIR@/cache\")\n" @ONLY)
set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)

# One test program for each folder, from every source file in it.
function(heddle_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE GTest::gtest_main ${ARGN})
  heddle_use_prelude(${name}_tests test_prelude)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

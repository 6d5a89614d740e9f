cmake_minimum_required(VERSION 3.25)

include(cmake/debian_packages.cmake)
if(SKBUILD)
  heddle_require_debian_packages()
endif()

project(heddle VERSION 0.1.0 DESCRIPTION "A GPU kernel compiler with its own optimiser and back ends" LANGUAGES C CXX)

option(HEDDLE_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

# Every library also goes into a shared object, which exports only its entry points.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The evaluator must round each float operation exactly as written.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -ffunction-sections -fdata-sections)

find_package(fmt REQUIRED)
find_package(absl REQUIRED)

include(cmake/prelude.cmake)
heddle_prelude(library_prelude)

# One library for each folder, from every source file in it.
function(heddle_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(heddle_${name} STATIC ${sources})
  target_include_directories(heddle_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(heddle_${name} PUBLIC ${ARGN})
  heddle_use_prelude(heddle_${name} library_prelude)
endfunction()

# A folder includes only from the folders before it.
foreach(folder support ir analysis machine transform frontend/ptx frontend/llvm frontend/clang backend/nvptx backend/amdgpu
               backend/amdhsa execute execute/amdgpu binary report compare driver dropin cli capi opencl)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()

add_subdirectory(python)
add_subdirectory(packaging)

if(HEDDLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

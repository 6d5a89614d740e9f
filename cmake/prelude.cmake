# Parsing library headers is two fifths of the time of a build, so targets with the same flags share them precompiled.

set(HEDDLE_PRELUDE <algorithm> <array> <bit> <cmath> <cstdint> <functional> <memory> <numeric> <optional> <ranges>
    <span> <stdexcept> <string> <string_view> <variant> <vector> <fmt/format.h>)

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Without these, ccache caches nothing that uses a precompiled header.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  if(CMAKE_CXX_COMPILER_LAUNCHER STREQUAL ccache)
    list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros)
  endif()
endif()

# Makes `name` the target whose precompiled header others reuse. It has the common headers and those that follow.
function(heddle_prelude name)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE ${HEDDLE_PRELUDE} ${ARGN})
endfunction()

function(heddle_use_prelude target prelude)
  target_precompile_headers(${target} REUSE_FROM ${prelude})
  # A program would get -fPIE, but the flags must be those of the prelude.
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()

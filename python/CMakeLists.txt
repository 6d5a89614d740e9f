# The Python package. pip builds it for a wheel. An ordinary build has it in build/python, for the tests, once
# scripts/install-python-tools has run.

if(NOT SKBUILD)
  set(tools ${CMAKE_BINARY_DIR}/python-tools)
  file(GLOB nanobind_ROOT CONFIGURE_DEPENDS ${tools}/lib/python3*/site-packages/nanobind)
  if(NOT nanobind_ROOT)
    return()
  endif()
  set(Python_EXECUTABLE ${tools}/bin/python)
endif()

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The package needs Python 3.11 or later, with its headers. On Debian: apt-get install python3-dev")
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(heddle-python NB_SUPPRESS_WARNINGS native.cpp)
target_link_libraries(heddle-python PRIVATE Heddle::heddle)
set(package ${CMAKE_CURRENT_BINARY_DIR}/heddle)
set_target_properties(heddle-python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                               INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
  install(TARGETS heddle-python LIBRARY DESTINATION .)
  file(GLOB licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
  install(FILES ${licence} DESTINATION share/doc/heddle/notices RENAME nanobind)
  # Its hash table has its notice only at the top of the header.
  install(FILES ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h DESTINATION share/doc/heddle/notices)
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/heddle CONFIGURE_DEPENDS heddle/*.py heddle/*.pyi)
  foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/heddle/${module} ${package}/${module} SYMBOLIC)
  endforeach()
endif()

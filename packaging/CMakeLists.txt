# What is installed, and the Debian package of it. The programs and libraries find one another, and Clang's headers, by
# relative paths. So the folders are always those of the build tree, and the whole may be moved.

include(CMakePackageConfigHelpers)

install(TARGETS heddle heddle-ptxas EXPORT Heddle DESTINATION bin)
set_target_properties(heddle PROPERTIES EXPORT_NAME compiler)
set_target_properties(heddle-ptxas PROPERTIES EXPORT_NAME ptxas)
install(TARGETS heddle-opencl DESTINATION lib)
install(TARGETS heddle-nvrtc-12 heddle-nvrtc-13 DESTINATION lib/heddle)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/heddle/libnvrtc.so DESTINATION lib/heddle)
install(DIRECTORY ${HEDDLE_CLANG_HEADERS}/ DESTINATION lib/heddle/clang)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/heddle DESTINATION include)

if(SKBUILD)
  # A wheel has no links, so libheddle.so would be a second copy.
  install(TARGETS heddle-library EXPORT Heddle LIBRARY DESTINATION lib NAMELINK_SKIP INCLUDES DESTINATION include)
  file(CONFIGURE OUTPUT libheddle.so CONTENT "INPUT(libheddle.so.1)\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libheddle.so DESTINATION lib)
  # Nor can it depend on Debian's packages. The old kind of run path also serves the libraries that these need.
  install(CODE "
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES $<TARGET_FILE:heddle-library> MODULES $<TARGET_FILE:heddle-opencl>
         RESOLVED_DEPENDENCIES_VAR libraries PRE_INCLUDE_REGEXES ^libabsl ^libfmt PRE_EXCLUDE_REGEXES .)
    file(INSTALL \${libraries} DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib/private\" FOLLOW_SYMLINK_CHAIN)")
  set_target_properties(heddle-library heddle-opencl PROPERTIES INSTALL_RPATH $ORIGIN/private)
  set_property(TARGET heddle-library heddle-opencl APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
else()
  install(TARGETS heddle-library EXPORT Heddle LIBRARY DESTINATION lib INCLUDES DESTINATION include)
endif()

install(EXPORT Heddle NAMESPACE Heddle:: FILE HeddleTargets.cmake DESTINATION lib/cmake/Heddle)
write_basic_package_version_file(HeddleConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES HeddleConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/HeddleConfigVersion.cmake DESTINATION lib/cmake/Heddle)
configure_file(heddle.pc.in heddle.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heddle.pc DESTINATION lib/pkgconfig)

find_program(HEDDLE_PYTHON python3 REQUIRED)
add_custom_command(OUTPUT heddle.1 DEPENDS heddle heddle.1.in write_manual.py
                   COMMAND ${HEDDLE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/write_manual.py $<TARGET_FILE:heddle> heddle.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heddle.1 DESTINATION share/man/man1)

add_custom_target(heddle-product ALL DEPENDS heddle.1)
add_dependencies(heddle-product heddle heddle-library heddle-opencl heddle-stand-ins)

# Debian's notices leave out the text of the common licences, and name the files that have it.
set(notices share/doc/heddle/notices)
heddle_debian_packages(shipped shipped)
foreach(package ${shipped})
  set(notice /usr/share/doc/${package}/copyright)
  if(NOT EXISTS ${notice})
    install(CODE "message(WARNING \"There is no ${notice}, so this copy of Heddle is not fit to pass on\")")
    continue()
  endif()
  file(REAL_PATH ${notice} notice)
  install(FILES ${notice} DESTINATION ${notices} RENAME ${package})
  file(READ ${notice} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[-A-Za-z0-9.]*[A-Za-z0-9]" named "${text}")
  list(APPEND licences ${named})
endforeach()
list(REMOVE_DUPLICATES licences)
foreach(licence ${licences})
  cmake_path(GET licence FILENAME name)
  file(REAL_PATH ${licence} licence)
  install(FILES ${licence} DESTINATION ${notices}/common-licenses RENAME ${name} OPTIONAL)
endforeach()

if(NOT SKBUILD)
  install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/heddle)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/heddle)

  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Heddle project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
  set(CPACK_PACKAGE_DESCRIPTION "Heddle compiles GPU kernels for NVIDIA's and AMD's chips, reports what they
cost, and runs them without a GPU. This package has the command, the library
and its headers, an OpenCL platform, and stand-ins for ptxas and NVRTC.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/complete.cmake)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_PROVIDES opencl-icd)
  # The headers of CUDA and HIP include those of the C++ library.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libstdc++-12-dev, ocl-icd-libopencl1 | libopencl1")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles shlibs triggers)
  list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
  include(CPack)
endif()

heddle_library(dropin heddle_driver)

# The stand-ins take only a few small files from the libraries: their work is done by the program `heddle`.
function(heddle_stand_in target)
  target_link_libraries(${target} PRIVATE heddle_dropin)
  target_link_options(${target} PRIVATE -fuse-ld=lld -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
  add_dependencies(${target} heddle)
endfunction()

add_executable(heddle-ptxas ptxas/main.cpp)
target_compile_definitions(heddle-ptxas PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
heddle_stand_in(heddle-ptxas)

add_library(heddle_nvrtc OBJECT nvrtc/api.cpp nvrtc/real_library.cpp)
target_include_directories(heddle_nvrtc PRIVATE ${PROJECT_SOURCE_DIR}/src)

# A caller links against symbols whose version is the library's name, so each major version has a library of its own.
function(heddle_nvrtc_version major hidden)
  set(target heddle-nvrtc-${major})
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports-${major}.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "libnvrtc.so.${major} { global: nvrtc*; __nvrtcCPEx; local: ${hidden} *; };\n")
  add_library(${target} SHARED $<TARGET_OBJECTS:heddle_nvrtc>)
  heddle_stand_in(${target})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nvrtc SUFFIX .so.${major} LINK_DEPENDS ${exports}
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/heddle)
endfunction()

heddle_nvrtc_version(12 "")
heddle_nvrtc_version(13 "nvrtcGetNVVM; nvrtcGetNVVMSize;")
add_custom_command(TARGET heddle-nvrtc-13 POST_BUILD WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/lib/heddle
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libnvrtc.so.13 libnvrtc.so)

add_custom_target(heddle-stand-ins DEPENDS heddle-ptxas heddle-nvrtc-12 heddle-nvrtc-13)

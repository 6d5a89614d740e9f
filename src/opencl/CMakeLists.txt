find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle-opencl MODULE ${sources})
target_link_libraries(heddle-opencl PRIVATE heddle_driver heddle_execute Threads::Threads)
heddle_use_prelude(heddle-opencl library_prelude)
target_compile_definitions(heddle-opencl PRIVATE CL_TARGET_OPENCL_VERSION=300 HEDDLE_VERSION="${PROJECT_VERSION}")

# Another platform in the same process may bring its own LLVM, so ours must not be visible.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(heddle-opencl PRIVATE -fuse-ld=lld
                    LINKER:--as-needed,--gc-sections,--version-script=${exports},-z,nodelete)
set_target_properties(heddle-opencl PROPERTIES LINK_DEPENDS ${exports})

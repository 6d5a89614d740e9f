file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(heddle-library SHARED ${sources})
add_library(Heddle::heddle ALIAS heddle-library)
heddle_use_prelude(heddle-library library_prelude)
target_include_directories(heddle-library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(heddle-library PRIVATE fmt_archive heddle_driver heddle_execute)
set_source_files_properties(options.cpp PROPERTIES COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")

# The process may have an LLVM of its own, so ours must neither be seen nor see that one. Nor can ours be unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(heddle-library PRIVATE -fuse-ld=lld
                    LINKER:--as-needed,--gc-sections,--version-script=${exports},-z,nodelete)
set_target_properties(heddle-library PROPERTIES OUTPUT_NAME heddle EXPORT_NAME heddle SOVERSION 1 DEFINE_SYMBOL ""
                                                LINK_DEPENDS ${exports})

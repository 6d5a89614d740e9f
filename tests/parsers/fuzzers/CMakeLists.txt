# The parsers' libraries link the optimiser and LLVM, which would take a quarter of an hour to instrument. These files
# are all that the parsers call.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB whole_folders CONFIGURE_DEPENDS ${src}/ir/*.cpp ${src}/machine/*.cpp ${src}/frontend/ptx/*.cpp ${src}/binary/*.cpp)
list(FILTER whole_folders EXCLUDE REGEX "ptx/inline.cpp")
set(single_files support/error support/saved_text analysis/control_flow transform/normalise transform/ssa
                 execute/arguments execute/amdgpu/code_object execute/amdgpu/decode execute/amdgpu/metadata
                 report/cubin report/amd_code_object opencl/binary)
list(TRANSFORM single_files REPLACE .+ ${src}/\\0.cpp)

add_library(heddle_parsers STATIC ../parsers.cpp ${whole_folders} ${single_files})
heddle_use_prelude(heddle_parsers library_prelude)
target_include_directories(heddle_parsers PUBLIC ${src} ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(heddle_parsers PRIVATE MSGPACK_NO_BOOST ${parser_definitions})
target_link_libraries(heddle_parsers PRIVATE fmt::fmt absl::flat_hash_map ${HEDDLE_LZ4} ${HEDDLE_ZLIB} ${HEDDLE_ZSTD})

add_custom_target(fuzzers)
foreach(parser ptx ir code_object finished_code npy program_binary)
  add_executable(fuzz_${parser} main.cpp)
  target_compile_definitions(fuzz_${parser} PRIVATE HEDDLE_PARSER=${parser})
  target_link_libraries(fuzz_${parser} PRIVATE heddle_parsers)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${parser})
endforeach()

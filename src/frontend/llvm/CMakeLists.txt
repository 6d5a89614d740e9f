# LLVM's and Clang's own CMake packages would link the shared libraries, which take longer to load than most kernels
# take to compile. So the archives are named here, and the linker takes from them only what is used.
find_program(HEDDLE_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
find_file(HEDDLE_LIBCLC nvptx64--.bc PATH_SUFFIXES lib/clc lib64/clc share/clc REQUIRED)
find_library(HEDDLE_ZLIB NAMES libz.a z REQUIRED)
find_library(HEDDLE_ZSTD NAMES libzstd.a zstd REQUIRED)

function(heddle_ask_llvm_config result)
  execute_process(COMMAND ${HEDDLE_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

heddle_ask_llvm_config(include_dir --includedir)
heddle_ask_llvm_config(archives --link-static --libfiles asmparser bitreader)

# The corrections to libclc become a string in a header. It is made while configuring, so that clang-tidy finds it too.
heddle_ask_llvm_config(program_dir --bindir)
find_program(HEDDLE_CLANG clang PATHS ${program_dir} NO_DEFAULT_PATH REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS corrections.cl)
execute_process(
  COMMAND ${HEDDLE_CLANG} --target=nvptx64-unknown-unknown -cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -O2 -Xclang
          -disable-llvm-passes -Wall -emit-llvm -c corrections.cl -o ${CMAKE_CURRENT_BINARY_DIR}/corrections.bc
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
file(READ ${CMAKE_CURRENT_BINARY_DIR}/corrections.bc bitcode HEX)
string(REGEX REPLACE ".." "\\\\x\\0" bitcode ${bitcode})
file(CONFIGURE OUTPUT generated/corrections_bitcode.h CONTENT "constexpr char corrections_bitcode[] = \"@bitcode@\";\n" @ONLY)

heddle_prelude(llvm_prelude <llvm/IR/Constants.h> <llvm/IR/Instructions.h> <llvm/IR/Module.h>)
target_include_directories(llvm_prelude SYSTEM PRIVATE ${include_dir})

heddle_library(frontend_llvm heddle_frontend_ptx heddle_transform)
heddle_use_prelude(heddle_frontend_llvm llvm_prelude)
target_include_directories(heddle_frontend_llvm SYSTEM PRIVATE ${include_dir})
set_source_files_properties(corrections.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(heddle_frontend_llvm PRIVATE ${archives} ${HEDDLE_ZLIB} ${HEDDLE_ZSTD})

# libclc is built in, as the shards that libclc.h describes.
heddle_ask_llvm_config(splitter_archives --link-static --libfiles bitreader bitwriter transformutils)
add_executable(split_libclc split_libclc/main.cpp)
heddle_use_prelude(split_libclc llvm_prelude)
target_include_directories(split_libclc SYSTEM PRIVATE ${include_dir})
target_include_directories(split_libclc PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(split_libclc PRIVATE fmt::fmt ${splitter_archives} ${HEDDLE_ZLIB} ${HEDDLE_ZSTD})
set_target_properties(split_libclc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(shards ${CMAKE_CURRENT_BINARY_DIR}/generated/libclc.shards)
add_custom_command(OUTPUT ${shards} COMMAND split_libclc ${HEDDLE_LIBCLC} ${shards} DEPENDS split_libclc ${HEDDLE_LIBCLC})
set_source_files_properties(libclc.cpp PROPERTIES COMPILE_OPTIONS -I${CMAKE_CURRENT_BINARY_DIR}/generated
                                                  OBJECT_DEPENDS ${shards})

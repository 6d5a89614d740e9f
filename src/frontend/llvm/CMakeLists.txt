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
heddle_ask_llvm_config(archives --link-static --libfiles asmparser bitreader irreader)

heddle_library(frontend_llvm heddle_transform)
target_include_directories(heddle_frontend_llvm SYSTEM PRIVATE ${include_dir})
target_compile_definitions(heddle_frontend_llvm PRIVATE HEDDLE_LIBCLC="${HEDDLE_LIBCLC}")
target_link_libraries(heddle_frontend_llvm PRIVATE ${archives} ${HEDDLE_ZLIB} ${HEDDLE_ZSTD})

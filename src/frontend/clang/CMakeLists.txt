heddle_ask_llvm_config(include_dir --includedir)
heddle_ask_llvm_config(library_dir --libdir)
heddle_ask_llvm_config(llvm_archives --link-static --libfiles bitwriter coverage frontenddriver frontendhlsl
                       frontendopenmp linker option windowsdriver)
find_path(HEDDLE_CLANG_HEADERS opencl-c-base.h PATHS ${library_dir}/clang/22/include NO_DEFAULT_PATH REQUIRED)

set(clang_archives CodeGen Frontend Driver Options Serialization Parse Sema APINotes Edit AnalysisLifetimeSafety
                   Analysis ASTMatchers AST Support Lex Basic)
list(TRANSFORM clang_archives REPLACE .+ ${library_dir}/libclang\\0.a)

# CUDA's own headers need those of the host's C++ library. The compiler that builds Heddle knows where they are.
set(host_headers ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM host_headers REPLACE ".*/(gcc/.*|clang/[0-9]+)/include(-fixed)?$" ${HEDDLE_CLANG_HEADERS})
list(JOIN host_headers : host_headers)

# Heddle's headers for a language become strings. They are made while configuring, so that clang-tidy finds them too.
function(heddle_embed_headers language folder)
  file(GLOB_RECURSE headers RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} CONFIGURE_DEPENDS ${folder}/*)
  set(embedded "")
  foreach(header ${headers})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${header})
    file(READ ${folder}/${header} text)
    string(APPEND embedded "{\"${header}\", R\"header(${text})header\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT generated/${language}_headers.inc CONTENT "@embedded@" @ONLY)
  set_source_files_properties(${language}.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_BINARY_DIR}/generated")
endfunction()

heddle_embed_headers(cuda headers)
heddle_embed_headers(hip hip_headers)
set_property(SOURCE header_folders.cpp PROPERTY COMPILE_DEFINITIONS HEDDLE_HOST_HEADERS="${host_headers}"
                                                                    HEDDLE_CLANG_HEADERS="${HEDDLE_CLANG_HEADERS}")

heddle_library(frontend_clang heddle_frontend_llvm)
target_include_directories(heddle_frontend_clang SYSTEM PRIVATE ${include_dir})
target_link_libraries(heddle_frontend_clang PRIVATE ${clang_archives} ${llvm_archives})
# Relocating Clang's tables would be most of a position-independent program's start-up time.
target_link_options(heddle_frontend_clang INTERFACE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)

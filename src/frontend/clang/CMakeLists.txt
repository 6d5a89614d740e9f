heddle_ask_llvm_config(include_dir --includedir)
heddle_ask_llvm_config(library_dir --libdir)
heddle_ask_llvm_config(llvm_archives --link-static --libfiles bitwriter coverage frontenddriver frontendhlsl
                       frontendopenmp linker option windowsdriver)
find_path(HEDDLE_CLANG_HEADERS opencl-c-base.h PATHS ${library_dir}/clang/22/include NO_DEFAULT_PATH REQUIRED)

set(clang_archives CodeGen Frontend Driver Options Serialization Parse Sema APINotes Edit AnalysisLifetimeSafety
                   Analysis ASTMatchers AST Support Lex Basic)
list(TRANSFORM clang_archives REPLACE .+ ${library_dir}/libclang\\0.a)

heddle_library(frontend_clang heddle_frontend_llvm)
target_include_directories(heddle_frontend_clang SYSTEM PRIVATE ${include_dir})
target_compile_definitions(heddle_frontend_clang PRIVATE HEDDLE_CLANG_HEADERS="${HEDDLE_CLANG_HEADERS}")
target_link_libraries(heddle_frontend_clang PRIVATE ${clang_archives} ${llvm_archives})
# Relocating Clang's tables would be most of a position-independent program's start-up time.
target_link_options(heddle_frontend_clang INTERFACE $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-no-pie>)

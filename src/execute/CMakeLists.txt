heddle_library(execute heddle_ir absl::flat_hash_map fmt::fmt ${CMAKE_DL_LIBS})
# Square roots vectorise only when they need not set errno.
target_compile_options(heddle_execute PRIVATE -fno-math-errno)
# A precompiled header has to agree on that.
heddle_prelude(execute_prelude)
target_compile_options(execute_prelude PRIVATE -fno-math-errno)
heddle_use_prelude(heddle_execute execute_prelude)

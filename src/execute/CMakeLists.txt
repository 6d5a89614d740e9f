find_package(Threads REQUIRED)

heddle_library(execute heddle_ir absl::flat_hash_map fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
# Square roots vectorise only when they need not set errno.
target_compile_options(heddle_execute PRIVATE -fno-math-errno)
# A precompiled header has to agree on that.
heddle_prelude(execute_prelude)
target_compile_options(execute_prelude PRIVATE -fno-math-errno)
heddle_use_prelude(heddle_execute execute_prelude)

# Only Highway's headers are used: loading its shared library would slow every start.
find_path(HEDDLE_HIGHWAY hwy/highway.h REQUIRED)

function(heddle_vector_handlers name architecture)
  add_library(heddle_${name} OBJECT vector/handlers.cpp)
  target_include_directories(heddle_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(heddle_${name} SYSTEM PRIVATE ${HEDDLE_HIGHWAY})
  target_compile_options(heddle_${name} PRIVATE -march=${architecture})
  target_compile_definitions(heddle_${name} PRIVATE HEDDLE_HANDLERS=${name} HWY_COMPILE_ONLY_STATIC
                                                    HWY_DISABLE_PCLMUL_AES HWY_IS_DEBUG_BUILD=0)
  target_sources(heddle_execute PRIVATE $<TARGET_OBJECTS:heddle_${name}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  heddle_vector_handlers(avx2_handlers x86-64-v3)
  heddle_vector_handlers(sse4_handlers x86-64-v2)
endif()

set(parser_definitions CL_TARGET_OPENCL_VERSION=300 HEDDLE_VERSION="${PROJECT_VERSION}")
if(HEDDLE_FUZZERS)
  add_subdirectory(fuzzers)
  return()
endif()

add_executable(replay_parser replay.cpp parsers.cpp ${PROJECT_SOURCE_DIR}/src/opencl/binary.cpp)
heddle_use_prelude(replay_parser library_prelude)
target_include_directories(replay_parser PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(replay_parser PRIVATE ${parser_definitions})
target_link_libraries(replay_parser PRIVATE heddle_report heddle_emulator heddle_frontend_ptx)
add_test(NAME parsers COMMAND python3 -B -m unittest discover --start-directory ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(parsers PROPERTIES ENVIRONMENT
                     "HEDDLE=$<TARGET_FILE:heddle>;REPLAY_PARSER=$<TARGET_FILE:replay_parser>")

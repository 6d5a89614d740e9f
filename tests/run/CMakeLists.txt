heddle_tests(run heddle_harness)
add_dependencies(run_tests heddle)
target_compile_definitions(run_tests PRIVATE HEDDLE_PROGRAM="$<TARGET_FILE:heddle>")

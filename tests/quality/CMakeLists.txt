# The half for sm_90 needs the CUDA toolkit.
add_test(NAME quality COMMAND python3 -B ${PROJECT_SOURCE_DIR}/bench/quality/code_quality.py
  --heddle $<TARGET_FILE:heddle> --target gfx1100 --from source)
set_tests_properties(quality PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR})

# These tests are ordinary programs: they see only the public headers and the shared library.
heddle_tests(capi Heddle::heddle ${CMAKE_DL_LIBS})

add_test(NAME capi_exports COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.py ${CMAKE_NM}
                                   $<TARGET_FILE:heddle-library> ${PROJECT_SOURCE_DIR}/include/heddle/heddle.h)

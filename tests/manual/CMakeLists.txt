add_test(NAME manual COMMAND python3 -B -m unittest discover --start-directory ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(manual PROPERTIES ENVIRONMENT HEDDLE=$<TARGET_FILE:heddle>)

add_test(NAME features COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/table.py --heddle $<TARGET_FILE:heddle>)

# The package is in the build only once scripts/install-python-tools has run, which scripts/test sees to.
if(TARGET heddle-python)
  add_test(NAME python COMMAND ${CMAKE_BINARY_DIR}/python-tools/bin/python -B -m unittest discover
                               --start-directory ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_BINARY_DIR}/python)
endif()

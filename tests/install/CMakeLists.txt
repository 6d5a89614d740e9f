# An ordinary program cannot load a library that is built with a sanitizer.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_test(NAME install COMMAND python3 -B -m unittest discover --start-directory ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(install PROPERTIES ENVIRONMENT HEDDLE_BUILD=${CMAKE_BINARY_DIR})
endif()

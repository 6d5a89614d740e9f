# Python cannot load a library that is built with a sanitizer.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(parts ptxas)
else()
  set(parts ptxas nvrtc)
endif()
foreach(part ${parts})
  add_test(NAME dropin_${part} COMMAND python3 -B -m unittest test_dropin_${part}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(dropin_${part} PROPERTIES ENVIRONMENT
                       "HEDDLE_BUILD=${CMAKE_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts")
endforeach()

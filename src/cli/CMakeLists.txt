find_package(CLI11 REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/static_libraries.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(heddle ${sources})
heddle_use_prelude(heddle library_prelude)
heddle_prefer_archives(heddle)
target_link_libraries(heddle PRIVATE heddle_compare heddle_dropin heddle_driver heddle_execute CLI11::CLI11)
set_source_files_properties(main.cpp check_command.cpp command_line.cpp
                            PROPERTIES COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")

find_package(nlohmann_json REQUIRED)
# Only the headers of toml++ are used, since its CMake package links a shared library.
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
heddle_library(compare heddle_report nlohmann_json::nlohmann_json)
target_include_directories(heddle_compare SYSTEM PRIVATE ${TOML_INCLUDE_DIR})

find_package(nlohmann_json REQUIRED)
heddle_library(report heddle_analysis heddle_nvptx nlohmann_json::nlohmann_json)

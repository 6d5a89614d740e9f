find_package(nlohmann_json REQUIRED)
heddle_library(report heddle_analysis heddle_nvptx heddle_amdhsa heddle_binary heddle_frontend_llvm
               nlohmann_json::nlohmann_json)
target_compile_definitions(heddle_report PRIVATE MSGPACK_NO_BOOST)

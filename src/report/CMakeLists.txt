find_package(nlohmann_json REQUIRED)
heddle_library(report heddle_analysis heddle_nvptx heddle_amdhsa heddle_binary heddle_frontend_llvm
               nlohmann_json::nlohmann_json)
target_compile_definitions(heddle_report PRIVATE MSGPACK_NO_BOOST)

find_file(HEDDLE_DAGRE dagre.min.js PATHS /usr/share/nodejs/dagre/dist REQUIRED DOC "The page's graph layout library")
file(GLOB page_files CONFIGURE_DEPENDS page/*)
add_custom_command(
  OUTPUT page_template.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page -DDAGRE=${HEDDLE_DAGRE} -DOUTPUT=page_template.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake
  DEPENDS embed_page.cmake ${page_files} ${HEDDLE_DAGRE})
target_sources(heddle_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp)

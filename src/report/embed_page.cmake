# Run as a script. Writes OUTPUT, the C++ behind page_template.h, from the page in FOLDER and the library at DAGRE.

file(READ ${FOLDER}/page.html page)
file(READ ${FOLDER}/page.css style)
string(REPLACE "<link rel=\"stylesheet\" href=\"page.css\">" "<style>\n${style}</style>" page "${page}")

string(REGEX MATCHALL "<script src=\"[a-z.]+\">" tags "${page}")
foreach(tag ${tags})
  string(REGEX REPLACE ".*\"(.*)\".*" "${FOLDER}/\\1" path "${tag}")
  if(path MATCHES "/dagre.min.js$")
    set(path ${DAGRE})
  endif()
  file(READ ${path} script)
  if(script MATCHES "</script|<!--")
    message(FATAL_ERROR "${path} holds text that would break its script element")
  endif()
  string(REPLACE "${tag}" "<script>\n${script}" page "${page}")
endforeach()

set(marker "DATA GOES HERE")
string(FIND "${page}" "${marker}" start)
string(LENGTH "${marker}" length)
math(EXPR end "${start} + ${length}")
string(SUBSTRING "${page}" 0 ${start} before)
string(SUBSTRING "${page}" ${end} -1 after)

file(WRITE ${OUTPUT} "#include \"report/page_template.h\"
std::string_view heddle::page_before_data() { return R\"embedded(${before})embedded\"; }
std::string_view heddle::page_after_data() { return R\"embedded(${after})embedded\"; }
")

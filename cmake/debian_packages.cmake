set(HEDDLE_PACKAGE_LIST ${CMAKE_CURRENT_LIST_DIR}/debian_packages.txt)

# The packages whose role matches a pattern.
function(heddle_debian_packages result roles)
  file(STRINGS ${HEDDLE_PACKAGE_LIST} packages REGEX "^[^#]+ (${roles})$")
  list(TRANSFORM packages REPLACE " .*" "")
  set(${result} ${packages} PARENT_SCOPE)
endfunction()

# pip cannot install these, so it has to name all that are missing at once, before any search fails on the first.
function(heddle_require_debian_packages)
  heddle_debian_packages(packages "build|shipped")
  find_program(dpkg_query dpkg-query NO_CACHE)
  find_program(compiler ${CMAKE_CXX_COMPILER} NO_CACHE)
  set(missing "")
  foreach(package ${packages})
    if(dpkg_query)
      execute_process(COMMAND ${dpkg_query} --show "--showformat=\${db:Status-Status}" ${package}
                      OUTPUT_VARIABLE state ERROR_QUIET)
      if(NOT state MATCHES "^installed")
        list(APPEND missing ${package})
      endif()
    elseif(NOT compiler)
      list(APPEND missing ${package})
    endif()
  endforeach()
  if(missing)
    list(JOIN missing " " missing)
    message(FATAL_ERROR "Heddle is built from source, with Clang and LLVM 22 and some C++ libraries that pip cannot "
                        "install. Run this on Debian 12, or install the same elsewhere, and then run pip again:\n"
                        "  sudo apt-get install ${missing}\n")
  endif()
endfunction()

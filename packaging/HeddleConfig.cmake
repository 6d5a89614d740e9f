# find_package(Heddle) gives the library Heddle::heddle, the programs Heddle::compiler and Heddle::ptxas, and this:
#
#   heddle_add_kernels(<name> SOURCES <file>... TARGETS <chip>...
#                      [EMIT <kind>] [OUTPUT_DIRECTORY <folder>]
#                      [DEFINITIONS <macro>...] [INCLUDE_DIRECTORIES <folder>...] [OPTIONS <word>...])
#
# It adds the target <name>, which compiles each source for each chip to <folder>/<chip>/<stem>.<kind>, again whenever a
# header changes. The folder is by default <name> in the current binary directory. The target's property
# HEDDLE_OUTPUTS lists the files.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(Heddle_FOUND FALSE)
  set(Heddle_NOT_FOUND_MESSAGE "Heddle's package needs CMake 3.20 or later")
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

include("${CMAKE_CURRENT_LIST_DIR}/HeddleTargets.cmake")

function(heddle_add_kernels name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "EMIT;OUTPUT_DIRECTORY"
                        "SOURCES;TARGETS;DEFINITIONS;INCLUDE_DIRECTORIES;OPTIONS")
  if(DEFINED given_UNPARSED_ARGUMENTS OR NOT given_SOURCES OR NOT given_TARGETS)
    message(FATAL_ERROR "heddle_add_kernels(${name}) needs SOURCES and TARGETS, and a keyword before each argument")
  endif()
  if(NOT given_OUTPUT_DIRECTORY)
    set(given_OUTPUT_DIRECTORY "${name}")
  endif()
  cmake_path(ABSOLUTE_PATH given_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

  set(flags "${given_DEFINITIONS}")
  list(TRANSFORM flags PREPEND -D)
  foreach(folder IN LISTS given_INCLUDE_DIRECTORIES)
    cmake_path(ABSOLUTE_PATH folder)
    list(APPEND flags "-I${folder}")
  endforeach()

  set(outputs "")
  foreach(chip IN LISTS given_TARGETS)
    set(kind "${given_EMIT}")
    if(NOT kind AND chip MATCHES "^sm_")
      set(kind ptx)
    elseif(NOT kind)
      set(kind hsaco)
    endif()
    set(folder "${given_OUTPUT_DIRECTORY}/${chip}")
    foreach(source IN LISTS given_SOURCES)
      cmake_path(ABSOLUTE_PATH source)
      cmake_path(GET source STEM LAST_ONLY stem)
      set(output "${folder}/${stem}.${kind}")
      if(output IN_LIST outputs)
        message(FATAL_ERROR "heddle_add_kernels(${name}) would write ${output} twice; rename one of the sources")
      endif()
      list(APPEND outputs "${output}")
      add_custom_command(
        OUTPUT "${output}" DEPFILE "${output}.d" DEPENDS "${source}" Heddle::compiler VERBATIM
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
        COMMAND Heddle::compiler compile "${source}" --target ${chip} --emit ${kind} -o "${output}"
                -MD -MF "${output}.d" -j1 ${flags} ${given_OPTIONS}
        COMMENT "Compiling ${stem} for ${chip}")
    endforeach()
  endforeach()
  add_custom_target(${name} ALL DEPENDS ${outputs})
  set_property(TARGET ${name} PROPERTY HEDDLE_OUTPUTS ${outputs})
endfunction()

cmake_policy(POP)

# Makes a program take fmt, Abseil and the C++ library from archives: loading their thirty shared libraries takes longer
# than compiling a small kernel. Shared objects cannot do this, since Debian's Abseil archives are position-dependent.

# Debian has no archive of fmt, but its headers hold all the code.
add_library(fmt_archive STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_archive.cpp)
target_include_directories(fmt_archive SYSTEM PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)

# Call this before linking anything else: the archives must come first, so that the shared libraries go unused.
function(heddle_prefer_archives program)
  file(GLOB abseil_archives ${absl_DIR}/../../libabsl_*.a)
  target_link_libraries(${program} PRIVATE fmt_archive ${abseil_archives})
  target_link_options(${program} PRIVATE -static-libstdc++ -static-libgcc -Wl,--as-needed)
endfunction()

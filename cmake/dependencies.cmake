# Finds the installed libraries that textlite links. This file is installed too, for users of the static libraries.

# Makes NAME::NAME of a library that may come without a CMake package, if it is there.
function(textlite_find_plain_library name header)
  find_library(${name}_LIBRARY ${name})
  find_path(${name}_INCLUDE ${header})
  if(${name}_LIBRARY AND ${name}_INCLUDE AND NOT TARGET ${name}::${name})
    add_library(${name}::${name} UNKNOWN IMPORTED)
    set_target_properties(${name}::${name} PROPERTIES
      IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE})
  endif()
endfunction()

# Makes the target NAME::NAME, if that library is installed.
function(textlite_find_dependency name)
  if(name STREQUAL Threads)
    find_package(Threads REQUIRED)
  elseif(name STREQUAL fmt)
    find_package(fmt 9 CONFIG QUIET)
    if(fmt_VERSION VERSION_GREATER_EQUAL 12)  # or fmt/core.h lacks fmt::format
      target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
    endif()
  elseif(name STREQUAL utf8proc)
    textlite_find_plain_library(utf8proc utf8proc.h)
  elseif(name STREQUAL stemmer)
    textlite_find_plain_library(stemmer libstemmer.h)
  elseif(name STREQUAL re2)
    find_package(re2 CONFIG QUIET)  # later versions have a package, which brings Abseil
    textlite_find_plain_library(re2 re2/re2.h)
  elseif(name STREQUAL flatbuffers)
    find_path(FLATBUFFERS_INCLUDE flatbuffers/verifier.h)  # version 1 has no such file, and is too old
    if(FLATBUFFERS_INCLUDE)  # the device library needs only the headers
      add_library(${name}::${name} INTERFACE IMPORTED)
      target_include_directories(${name}::${name} INTERFACE ${FLATBUFFERS_INCLUDE})
    endif()
  endif()
endfunction()

macro(textlite_find_android_dependencies)
  find_package(ICU REQUIRED COMPONENTS i18n uc)
  find_package(ZLIB REQUIRED)
  textlite_find_plain_library(farmhash farmhash.h)
  if(NOT TARGET farmhash::farmhash)
    message(FATAL_ERROR "Android's models need FarmHash; install it (libfarmhash-dev on Debian)")
  endif()
endmacro()

# What the libraries link. This file is installed too, for projects that link the static ones.

macro(textlite_find_dependencies)
  find_package(Threads REQUIRED)
  find_package(PkgConfig REQUIRED)
  find_package(fmt REQUIRED)
  pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
  # Depending on its version and its build, RE2 installs a CMake package or a pkg-config file.
  find_package(re2 CONFIG QUIET)
  if(NOT TARGET re2::re2)
    pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
    add_library(re2::re2 INTERFACE IMPORTED)
    target_link_libraries(re2::re2 INTERFACE PkgConfig::re2)
  endif()
endmacro()

macro(textlite_find_android_dependencies)
  find_package(ICU REQUIRED COMPONENTS i18n uc)
  find_package(ZLIB REQUIRED)
  if(NOT TARGET farmhash::farmhash)
    find_library(FARMHASH_LIBRARY farmhash REQUIRED)
    find_path(FARMHASH_INCLUDE farmhash.h REQUIRED)
    add_library(farmhash::farmhash UNKNOWN IMPORTED)
    set_target_properties(farmhash::farmhash PROPERTIES
      IMPORTED_LOCATION ${FARMHASH_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${FARMHASH_INCLUDE})
  endif()
endmacro()

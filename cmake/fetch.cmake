# Each dependency of the device library is an installed one if there is one, and otherwise a pinned download.
#   -DFETCHCONTENT_SOURCE_DIR_<NAME>=DIR              takes the source in DIR instead
#   -DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=NEVER        passes over what is installed
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # unpacked files count as new
endif()

# SOURCE_SUBDIR names no folder, so these projects' own CMake files are not run. Their few sources are compiled
# below with our flags, and go inside our libraries.
function(textlite_pin name repository revision sha256)
  FetchContent_Declare(${name} SOURCE_SUBDIR none
    URL https://github.com/${repository}/archive/${revision}.tar.gz URL_HASH SHA256=${sha256})
endfunction()

textlite_pin(fmt fmtlib/fmt 11.2.0
  bc23066d87ab3168f27cef3e97d545fa63314f5c79df5ea444d41d56f962c6af)
textlite_pin(utf8proc JuliaStrings/utf8proc v2.8.0
  a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
textlite_pin(re2 google/re2 2023-03-01  # the last that needs no Abseil
  7a9a4824958586980926a300b4717202485c4b4115ac031822e29aa4ef207e48)
textlite_pin(flatbuffers google/flatbuffers v25.2.10
  b9c2df49707c57a48fc0923d52b8c73beb72d675f9d44b2211e4569be40a7421)
FetchContent_Declare(stemmer SOURCE_SUBDIR none  # Snowball's repository lacks the C that its compiler writes
  URL https://snowballstem.org/dist/libstemmer_c-2.2.0.tar.gz
  URL_HASH SHA256=b941d9fe9cf36b4e2f8d3873cd4d8b8775bd94867a1df8d8c001bb8b688377c3)
if(NOT WIN32)
  textlite_pin(farmhash google/farmhash 0d859a811870d10f53a594927d0d0b97573ad06d  # it has no releases
    18392cf0736e1d62ecbb8d695c31496b6507859e8c75541d7ad0ba092dc52115)
endif()
textlite_pin(googletest google/googletest release-1.12.1
  81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2)

function(textlite_may_be_installed name variable)
  string(TOUPPER ${name} upper)
  if(FETCHCONTENT_SOURCE_DIR_${upper} OR FETCHCONTENT_TRY_FIND_PACKAGE_MODE STREQUAL NEVER)
    set(${variable} FALSE PARENT_SCOPE)
  else()
    set(${variable} TRUE PARENT_SCOPE)
  endif()
endfunction()

# Builds `target` from a dependency's source. INCLUDE and the patterns of SOURCES are relative to it.
# EXCEPT has regular expressions for the names of files to leave out.
function(textlite_build_fetched name target)
  cmake_parse_arguments(arg "" "" "INCLUDE;SOURCES;EXCEPT" ${ARGN})
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR folder)
  message(STATUS "textlite: ${name} comes from ${folder}")
  list(TRANSFORM arg_INCLUDE PREPEND ${folder}/)
  list(TRANSFORM arg_SOURCES PREPEND ${folder}/)
  if(arg_SOURCES)
    set(sources)
    foreach(pattern IN LISTS arg_SOURCES)
      file(GLOB found ${pattern})
      if(NOT found)
        message(FATAL_ERROR "The source of ${name} lacks ${pattern}")
      endif()
      list(APPEND sources ${found})
    endforeach()
    foreach(name_pattern IN LISTS arg_EXCEPT)
      list(FILTER sources EXCLUDE REGEX "/(${name_pattern})[^/]*$")
    endforeach()
    add_library(${target} STATIC EXCLUDE_FROM_ALL ${sources})
    target_include_directories(${target} SYSTEM PUBLIC ${arg_INCLUDE})
    target_compile_options(${target} PRIVATE -w)
    target_compile_definitions(${target} PRIVATE NDEBUG)  # or RE2 aborts when memory runs out
    set_target_properties(${target} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF C_VISIBILITY_PRESET hidden)
  else()
    add_library(${target} INTERFACE)
    target_include_directories(${target} SYSTEM INTERFACE ${arg_INCLUDE})
  endif()
endfunction()

# Makes NAME::NAME, unless a parent project has.
macro(textlite_provide name)
  textlite_may_be_installed(${name} may_be_installed)
  if(may_be_installed AND NOT TARGET ${name}::${name})
    textlite_find_dependency(${name})
  endif()
  if(TARGET ${name}::${name})
    list(APPEND installed_dependencies ${name}::${name})
  else()
    textlite_build_fetched(${name} textlite_${name} ${ARGN})
    add_library(${name}::${name} ALIAS textlite_${name})
    list(APPEND fetched_parts textlite_${name})
  endif()
endmacro()

# Android's models need it, and Homebrew has none. As an imported target it may be named by what we install.
function(textlite_provide_farmhash)
  textlite_may_be_installed(farmhash may_be_installed)
  if(may_be_installed)
    textlite_find_plain_library(farmhash farmhash.h)
  endif()
  if(NOT TARGET farmhash::farmhash)
    textlite_build_fetched(farmhash textlite_farmhash INCLUDE src SOURCES src/farmhash.cc)
    add_library(farmhash::farmhash INTERFACE IMPORTED)
    target_link_libraries(farmhash::farmhash INTERFACE textlite_farmhash)
  endif()
endfunction()

# Sets `fetched_parts`, which libtextlite.a holds, and `installed_dependencies`, which its users link.
macro(textlite_provide_dependencies)
  set(fetched_parts)
  set(installed_dependencies)
  textlite_provide(fmt INCLUDE include SOURCES src/format.cc)
  textlite_provide(utf8proc INCLUDE . SOURCES utf8proc.c)
  # Debian's source of RE2 lacks unicode_groups.cc until it is generated, as tools/debian-sources does.
  textlite_provide(re2 INCLUDE . SOURCES re2/*.cc re2/unicode_groups.cc util/rune.cc util/strutil.cc)
  textlite_provide(flatbuffers INCLUDE include)
  textlite_provide(stemmer INCLUDE include SOURCES libstemmer/libstemmer_utf8.c runtime/*.c src_c/stem_UTF_8_*.c)
  if(TARGET textlite_stemmer AND NOT MSVC AND NOT TEXTLITE_TARGET_wasm AND NOT TEXTLITE_ZIG)
    target_compile_options(textlite_stemmer PRIVATE -Os)  # it is mostly tables, and stems are remembered
  endif()
  list(REMOVE_ITEM fetched_parts textlite_flatbuffers)
  list(REMOVE_ITEM installed_dependencies flatbuffers::flatbuffers)
  if(TARGET textlite_utf8proc)
    target_compile_definitions(textlite_utf8proc PUBLIC UTF8PROC_STATIC)
  endif()
  if(TEXTLITE_TARGET_wasm AND TARGET textlite_fmt AND TARGET textlite_re2)  # every visitor would download locales
    target_compile_definitions(textlite_fmt PUBLIC FMT_USE_LOCALE=0 "FMT_STATIC_THOUSANDS_SEPARATOR=','")
    target_include_directories(textlite_re2 BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/cmake/silent-re2)
  endif()
  if((TEXTLITE_ANDROID_MODELS OR TEXTLITE_TOOLS) AND NOT WIN32)
    textlite_provide_farmhash()
  endif()
  if(TEXTLITE_THREADS)
    textlite_find_dependency(Threads)
    list(APPEND installed_dependencies Threads::Threads)
  endif()
endmacro()

macro(textlite_provide_googletest)
  textlite_may_be_installed(googletest may_be_installed)
  if(may_be_installed)
    find_package(GTest CONFIG QUIET)
  endif()
  if(NOT TARGET GTest::gmock)
    textlite_build_fetched(googletest textlite_googletest
      INCLUDE googletest/include googletest googlemock/include googlemock
      SOURCES googletest/src/gtest-all.cc googlemock/src/gmock-all.cc googlemock/src/gmock_main.cc)
    target_compile_options(textlite_googletest PRIVATE -O0)
    add_library(GTest::gmock ALIAS textlite_googletest)
    add_library(GTest::gtest_main ALIAS textlite_googletest)
  endif()
endmacro()

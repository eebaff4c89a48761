# The libraries that apps link. Each comes shared, as textlite::NAME, and static, as textlite::NAME_static.

function(c_api_part target type folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} ${type} ${sources})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${ARGN})
  textlite_compile_for_size(${target})
endfunction()

# `script` names the symbols for ELF linkers, and `pattern` for Apple's.
function(export_only target script pattern)
  if(WIN32)  # a DLL exports only what it is told to
    return()
  endif()
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
    if(NOT TEXTLITE_ZIG)  # whose linker takes no pattern, and goes by visibility alone
      target_link_options(${target} PRIVATE "LINKER:-exported_symbol,${pattern}")
    endif()
    return()
  endif()
  # Android asks for 16 KB pages. Linux on Arm may have 64 KB ones, which are a multiple of those.
  set(page_size 16384)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux AND TEXTLITE_TARGET_arm64)
    set(page_size 65536)
  endif()
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${script},--gc-sections,--as-needed LINKER:-z,max-page-size=${page_size}
    LINKER:-z,nodelete)  # the thread that guards mapped files outlives every model
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script})
endfunction()

# A DLL exports the functions that its headers mark. With dllexport in the header, the programs that link the
# static library would export them too.
function(export_from_dll target)
  set(text)
  foreach(name IN LISTS ARGN)
    set(header ${PROJECT_SOURCE_DIR}/include/textlite/${name}.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} part)
    string(APPEND text "${part}")
  endforeach()
  string(REGEX MATCHALL "\nTEXTLITE_API[^(]+" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*[ *\n]" "")
  list(JOIN declarations "\n" names)
  file(CONFIGURE OUTPUT ${target}.def CONTENT "EXPORTS\n${names}\n")
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${target}.def)
endfunction()

# API is the parts with the exported functions, which NAME.h and MORE_HEADERS declare.
# The shared library takes from its dependencies what it needs.
# The archive holds API and HOLDS, and its user links NEEDS as well.
function(public_library name file)
  cmake_parse_arguments(arg "" "" "API;MORE_HEADERS;HOLDS;NEEDS" ${ARGN})
  set(shared textlite_${name}_shared)
  set(static textlite_${name}_static)

  add_library(${shared} SHARED)
  target_link_libraries(${shared} PRIVATE ${arg_API})
  export_only(${shared} ${CMAKE_CURRENT_SOURCE_DIR}/exports.map _textlite_*)
  # The soname never changes: no version takes anything away.
  set_target_properties(${shared} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION} SOVERSION 0)

  add_library(${static} STATIC)
  foreach(part IN LISTS arg_API arg_HOLDS)
    target_sources(${static} PRIVATE $<TARGET_OBJECTS:${part}>)
  endforeach()
  target_link_libraries(${static} PRIVATE ${arg_NEEDS})
  set_target_properties(${static} PROPERTIES EXPORT_NAME ${name}_static)

  foreach(kind shared static)
    set_target_properties(${${kind}} PROPERTIES OUTPUT_NAME ${file} LINKER_LANGUAGE CXX
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    target_include_directories(${${kind}} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    if(NOT name STREQUAL textlite)
      target_link_libraries(${${kind}} PUBLIC textlite_textlite_${kind})
    endif()
  endforeach()
  if(WIN32)  # textlite.dll and textlite.lib, whichever compiler made them
    export_from_dll(${shared} ${name} ${arg_MORE_HEADERS})
    set_target_properties(${shared} PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib PDB_NAME ${file}-dll)
    set_target_properties(${static} PROPERTIES OUTPUT_NAME ${file}-static)
  endif()
  add_library(textlite::${name} ALIAS ${shared})
  add_library(textlite::${name}_static ALIAS ${static})
  add_dependencies(libraries ${shared} ${static})
endfunction()
add_custom_target(libraries)

c_api_part(textlite_c_support STATIC support textlite_tasks)
c_api_part(textlite_c_core OBJECT core textlite_c_support textlite_langid)
target_compile_definitions(textlite_c_core PRIVATE TEXTLITE_VERSION="${PROJECT_VERSION}")
# A part of its own, so that a program that links statically and does not search holds none of it.
c_api_part(textlite_c_search OBJECT search textlite_c_support textlite_search)
if(TEXTLITE_TARGET_wasm)  # bindings/javascript links these objects itself
  return()
endif()
list(TRANSFORM device_folders REPLACE device/ textlite_ OUTPUT_VARIABLE device_parts)
public_library(textlite textlite API textlite_c_core textlite_c_search MORE_HEADERS search
  HOLDS textlite_c_support ${device_parts} ${fetched_parts} NEEDS ${installed_dependencies})

c_api_part(textlite_c_langid OBJECT langid textlite_languages)
public_library(langid textlite-langid API textlite_c_langid HOLDS textlite_languages)

if(TARGET textlite_android)
  c_api_part(textlite_c_android OBJECT android textlite_c_support textlite_android)
  public_library(android textlite-android API textlite_c_android HOLDS textlite_android
    NEEDS ${android_dependencies})
endif()

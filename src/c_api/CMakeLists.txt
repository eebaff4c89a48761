# The libraries that apps link. Each comes shared, as textlite::NAME, and static, as textlite::NAME_static.

function(c_api_part target type folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} ${type} ${sources})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()

# `script` names the symbols for ELF linkers, and `pattern` for Apple's.
function(export_only target script pattern)
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,${pattern}" LINKER:-dead_strip)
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

# API is the part with the exported functions. The shared library takes from its dependencies what it needs.
# The archive holds API and HOLDS, and its user links NEEDS as well.
function(public_library name file)
  cmake_parse_arguments(arg "" "API" "HOLDS;NEEDS" ${ARGN})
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
  add_library(textlite::${name} ALIAS ${shared})
  add_library(textlite::${name}_static ALIAS ${static})
  add_dependencies(libraries ${shared} ${static})
endfunction()
add_custom_target(libraries)

c_api_part(textlite_c_support STATIC support textlite_tasks)
c_api_part(textlite_c_core OBJECT core textlite_c_support textlite_langid)
target_compile_definitions(textlite_c_core PRIVATE TEXTLITE_VERSION="${PROJECT_VERSION}")
if(TEXTLITE_TARGET_wasm)  # bindings/javascript links these objects itself
  return()
endif()
list(TRANSFORM device_folders REPLACE device/ textlite_ OUTPUT_VARIABLE device_parts)
public_library(textlite textlite API textlite_c_core HOLDS textlite_c_support ${device_parts} ${fetched_parts}
  NEEDS ${installed_dependencies})

c_api_part(textlite_c_langid OBJECT langid textlite_languages)
public_library(langid textlite-langid API textlite_c_langid HOLDS textlite_languages)

if(TARGET textlite_android)
  c_api_part(textlite_c_android OBJECT android textlite_c_support textlite_android)
  public_library(android textlite-android API textlite_c_android HOLDS textlite_android
    NEEDS ICU::i18n ICU::uc ZLIB::ZLIB farmhash::farmhash)
endif()

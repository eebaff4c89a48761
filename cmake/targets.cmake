# Every source below the current folder. Those in os/ are for POSIX, and those in os/windows/ take their place.
function(textlite_sources variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB for_posix os/*.cpp)
  file(GLOB for_windows os/windows/*.cpp)
  if(WIN32)
    list(REMOVE_ITEM sources ${for_posix})
    # The macros of windows.h must not reach the files that follow.
    set_source_files_properties(${for_windows} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  else()
    list(REMOVE_ITEM sources ${for_windows})
  endif()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Makes the library textlite_<name> from every source below the current folder.
function(textlite_library name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  textlite_sources(sources)
  add_library(textlite_${name} STATIC ${sources})
  target_include_directories(textlite_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(textlite_${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(textlite_${name} PUBLIC flatbuffers::flatbuffers ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# For code that ships in an app, and takes little of its time. `ARGN` is sources that keep the usual level.
# WebAssembly has a smaller level throughout.
function(textlite_compile_for_size target)
  if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT MSVC AND NOT TEXTLITE_SANITIZE)
    if(NOT TEXTLITE_TARGET_wasm)
      target_compile_options(${target} PRIVATE -Os)
    endif()
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O2)
  endif()
endfunction()

# Makes each FlatBuffers schema `x.fbs` of the current folder available as <x_generated.h>. The header comes from
# the folder generated/, so flatc is needed only after a schema changes; `make generated` then updates that folder.
function(textlite_schemas name)
  cmake_parse_arguments(arg "" "" FLAGS ${ARGN})
  foreach(schema IN LISTS arg_UNPARSED_ARGUMENTS)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
    get_filename_component(stem ${schema} NAME_WE)
    set(header generated/${stem}_generated.h)
    file(READ ${schema} text)
    string(REPLACE "\r" "" text "${text}")
    string(SHA256 hash "${text}${arg_FLAGS}")

    set(code "")
    if(EXISTS ${PROJECT_SOURCE_DIR}/${header})
      file(READ ${PROJECT_SOURCE_DIR}/${header} code)
    endif()
    if(NOT code MATCHES ${hash})
      find_program(FLATC flatc REQUIRED)
      execute_process(COMMAND_ERROR_IS_FATAL ANY
        COMMAND ${FLATC} --cpp --no-warnings --cpp-std c++17 --scoped-enums ${arg_FLAGS}
                -o ${PROJECT_BINARY_DIR}/flatc ${CMAKE_CURRENT_SOURCE_DIR}/${schema})
      file(READ ${PROJECT_BINARY_DIR}/flatc/${stem}_generated.h code)
      # flatc demands headers of its own version, but what it wrote works with later ones too.
      string(REGEX REPLACE "// Ensure the included[^;]*;\n\n" "" code "${code}")
      string(PREPEND code "// Written by `make generated` from ${schema}, ${hash}\n")
    endif()
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${header} CONTENT "@code@" @ONLY)
  endforeach()
endfunction()

# Gives `target` a source file that defines `Bytes FUNCTION()`, declared in HEADER, with the bytes of FILE.
function(textlite_embed target)
  cmake_parse_arguments(arg "" "FILE;HEADER;FUNCTION" "" ${ARGN})
  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  add_custom_command(OUTPUT ${source} DEPENDS ${arg_FILE} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${arg_FILE} -DOUTPUT=${source}
            -DHEADER=${arg_HEADER} -DFUNCTION=${arg_FUNCTION} -P ${script})
  target_sources(${target} PRIVATE ${source})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # there is nothing to lint
endfunction()

# Compiles one source for an instruction set of `architecture`, x86_64, arm64, armv7 or wasm. On every other one
# the source's own #if leaves it empty. Apple's compiler may build several architectures at once.
function(textlite_instruction_set source architecture)
  if(CMAKE_OSX_ARCHITECTURES MATCHES ";")
    foreach(flag IN LISTS ARGN)
      list(APPEND flags -Xarch_${architecture} ${flag})
    endforeach()
  elseif(TEXTLITE_TARGET_${architecture})
    set(flags ${ARGN})
    if(TEXTLITE_ZIG)  # which has its own names for Arm's versions, and leaves out 512-bit registers unless asked
      string(REPLACE -march=armv8.2-a -mcpu=apple_m1 flags "${flags}")
      string(REPLACE -mavx512f "-mavx512f;-mevex512" flags "${flags}")
    elseif(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
      # GCC spills wide vectors as if the stack were aligned for them, and on Windows it is not.
      list(APPEND flags -Wa,-muse-unaligned-vector-move)
    endif()
  endif()
  set_source_files_properties(${source} PROPERTIES
    COMPILE_OPTIONS "-O2;${no_fused_multiply_add};${flags}" SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# The NAME in textlite_NAME for a folder of src: device/base gives base, and android/tools gives android_tools.
function(textlite_name_of folder variable)
  string(REGEX REPLACE "^(device|tools)/" "" name ${folder})
  string(REPLACE "android/runtime" android name ${name})
  string(REPLACE / _ name ${name})
  set(${variable} ${name} PARENT_SCOPE)
endfunction()

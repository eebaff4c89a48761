cmake_minimum_required(VERSION 3.22)
project(textlite VERSION 0.1.0 LANGUAGES C CXX)

option(TEXTLITE_TOOLS "Build the tools library and the command line" ON)
option(TEXTLITE_TESTS "Build the unit tests" OFF)
option(TEXTLITE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TEXTLITE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/settings.cmake)
include(cmake/targets.cmake)

# A folder may use only those before it.
set(device_folders base graph tflite kernels tokenize embedding runtime tasks langid)
set(tool_folders android data evaluate write checkpoint export quantize train jobs cli)

set(folders ${device_folders})
if(TEXTLITE_TOOLS)
  list(APPEND folders ${tool_folders})
endif()
foreach(folder IN LISTS folders)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()

if(TEXTLITE_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(TEXTLITE_TOOLS)
  add_subdirectory(bench)
endif()

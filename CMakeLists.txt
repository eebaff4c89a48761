cmake_minimum_required(VERSION 3.22)
project(textlite VERSION 0.1.0 DESCRIPTION "Text models on devices" LANGUAGES C CXX)

option(TEXTLITE_TOOLS "Build the tools library and the command line" ${PROJECT_IS_TOP_LEVEL})
option(TEXTLITE_ANDROID_MODELS "Build the library for Android's own models, as the tools do" ${TEXTLITE_TOOLS})
option(TEXTLITE_THREADS "Let the library start threads" ON)
option(TEXTLITE_MMAP "Map files and large pages; off, files are read into memory" ON)
option(TEXTLITE_PYTHON "Build the Python extension module" OFF)
option(TEXTLITE_TESTS "Build the unit tests" OFF)
option(TEXTLITE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TEXTLITE_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/fetch.cmake)
include(cmake/targets.cmake)

# A folder may use only those before it.
set(device_folders
  device/base device/graph device/tflite device/kernels device/tokenize device/ngrams device/runtime device/tasks
  device/langid)
set(android_folders android/runtime)
set(tool_folders
  tools/io tools/hub tools/checkpoint tools/write tools/verdicts tools/mediapipe tools/evaluate tools/export
  tools/quantize tools/train tools/inspect android/tools tools/jobs cli)
set(api_folders c_api)

set(folders ${device_folders})
textlite_provide_dependencies()
if(TEXTLITE_ANDROID_MODELS OR TEXTLITE_TOOLS)
  textlite_find_android_dependencies()
  list(APPEND folders ${android_folders})
endif()
if(TEXTLITE_TOOLS)
  find_package(PkgConfig REQUIRED)
  list(APPEND folders ${tool_folders})
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(src/${folder})
endforeach()

if(TEXTLITE_PYTHON)
  add_subdirectory(bindings/python python)
endif()
if(SKBUILD)  # pip wants nothing else
  return()
endif()

add_subdirectory(src/${api_folders})
if(TEXTLITE_TARGET_wasm)
  add_subdirectory(bindings/javascript javascript)
elseif(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
if(TEXTLITE_TOOLS)
  add_subdirectory(bench)
endif()
if(TEXTLITE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# A project outside textlite's build, which knows only the installed package.
cmake_minimum_required(VERSION 3.24)
project(consumer C CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(-Wall -Wextra -Werror)

foreach(example c cpp)
  add_subdirectory(../../../examples/${example} ${example})
endforeach()

find_package(textlite REQUIRED COMPONENTS static langid android)
add_executable(static_classify ../../../examples/c/classify.c)
target_link_libraries(static_classify PRIVATE textlite::textlite_static)
add_executable(static_compatibility ../compatibility.c)
target_link_libraries(static_compatibility PRIVATE textlite::langid_static textlite::android_static)

find_package(textlite QUIET COMPONENTS telepathy)
if(textlite_FOUND)
  message(FATAL_ERROR "a component that does not exist was found")
endif()

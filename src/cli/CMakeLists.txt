find_package(CLI11 REQUIRED)

# Commands register themselves, so they are linked as objects: a static library would drop them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(textlite_cli OBJECT ${sources})
target_link_libraries(textlite_cli PUBLIC textlite_jobs PRIVATE CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS TEXTLITE_VERSION="${PROJECT_VERSION}"
  SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(textlite main.cpp)
target_link_libraries(textlite PRIVATE textlite_cli)

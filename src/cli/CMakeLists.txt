find_package(CLI11 REQUIRED)

# Commands register themselves, so their files go straight into the program: a library would drop them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(textlite ${sources})
target_link_libraries(textlite PRIVATE textlite_jobs CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS TEXTLITE_VERSION="${PROJECT_VERSION}"
  SKIP_UNITY_BUILD_INCLUSION ON)

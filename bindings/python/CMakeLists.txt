find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(textlite_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(textlite_python PRIVATE .)
target_compile_definitions(textlite_python PRIVATE TEXTLITE_VERSION="${PROJECT_VERSION}")
# Debian's static FlatBuffers is not position-independent, so the shared one must answer for its symbols first.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  find_library(FLATBUFFERS_SHARED_LIBRARY flatbuffers REQUIRED)
  target_link_libraries(textlite_python PRIVATE
    -Wl,--push-state,--no-as-needed ${FLATBUFFERS_SHARED_LIBRARY} -Wl,--pop-state)
endif()
# With the command line inside, the package's `textlite` command needs no second copy of the code.
target_link_libraries(textlite_python PRIVATE textlite_cli)

# The build folder holds the whole package, for the tests to import.
set(package ${CMAKE_CURRENT_BINARY_DIR}/textlite)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/textlite textlite/*.*)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/textlite/${module} ${package}/${module} SYMBOLIC COPY_ON_ERROR)
endforeach()
set_target_properties(textlite_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# nanobind's own sources are not ours to lint.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(nanobind-static PRIVATE -w)

install(TARGETS textlite_python LIBRARY DESTINATION textlite COMPONENT python)

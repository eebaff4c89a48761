# Commands register themselves, so they are linked as objects: a static library would drop them.
textlite_sources(sources)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(textlite_cli OBJECT ${sources})
target_link_libraries(textlite_cli PUBLIC textlite_jobs PRIVATE CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS TEXTLITE_VERSION="${PROJECT_VERSION}"
  SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(textlite main.cpp)
target_link_libraries(textlite PRIVATE textlite_cli)
# The stack is as large as Linux's.
if(MSVC)
  target_sources(textlite PRIVATE os/windows/textlite.manifest)
  target_link_options(textlite PRIVATE /STACK:0x800000)
elseif(MINGW)
  enable_language(RC)
  target_sources(textlite PRIVATE os/windows/manifest.rc)
  set_source_files_properties(os/windows/manifest.rc PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/os/windows/textlite.manifest)
  target_link_options(textlite PRIVATE -municode LINKER:--stack,0x800000)
endif()

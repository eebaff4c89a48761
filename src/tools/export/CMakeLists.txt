textlite_library(export PUBLIC textlite_checkpoint textlite_mediapipe textlite_tasks textlite_runtime
  PRIVATE re2::re2)

# families/NAME.cpp defines NAME_families(). Listing them here lets a new family be one new file.
file(GLOB family_files CONFIGURE_DEPENDS families/*.cpp)
foreach(family_file IN LISTS family_files)
  get_filename_component(stem ${family_file} NAME_WE)
  string(APPEND declarations "std::vector<Family> ${stem}_families();\n")
  string(APPEND calls "${stem}_families(), ")
endforeach()
configure_file(family_list.cpp.in family_list.cpp @ONLY)
target_sources(textlite_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/family_list.cpp)

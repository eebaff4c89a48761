# The C API as two WebAssembly modules, which need no JavaScript of Emscripten's. An engine refuses a whole module
# for one instruction that it lacks, so each holds one set of kernels, and the package picks one.

set(header ${PROJECT_SOURCE_DIR}/include/textlite/textlite.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(STRINGS ${header} functions REGEX "^TEXTLITE_API ")
list(TRANSFORM functions REPLACE "^[^(]* (textlite_[a-z_]+)\\(.*" "_\\1")
list(FILTER functions INCLUDE REGEX "^_textlite_")
list(REMOVE_ITEM functions _textlite_load _textlite_load_descriptor)  # a page has no files
list(JOIN functions , functions)

foreach(kernels simd relaxed)
  set(module textlite-${kernels})
  add_executable(${module} $<TARGET_OBJECTS:textlite_wasm_${kernels}>)
  target_link_libraries(${module} PRIVATE textlite_c_core)
  set_target_properties(${module} PROPERTIES SUFFIX .wasm LINKER_LANGUAGE CXX)
  target_link_options(${module} PRIVATE --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0
    -sEXPORTED_FUNCTIONS=${functions},_malloc,_free)
endforeach()

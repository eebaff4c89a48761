# The C API as WebAssembly modules, which need no JavaScript of Emscripten's. An engine refuses a whole module
# for one instruction that it lacks, so each holds one set of kernels, and the package picks one. Search has
# modules of its own, so that only those who search download it.

function(declared_functions name variable)
  set(header ${PROJECT_SOURCE_DIR}/include/textlite/${name}.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(STRINGS ${header} functions REGEX "^TEXTLITE_API ")
  list(TRANSFORM functions REPLACE "^[^(]* (textlite_[a-z_]+)\\(.*" "_\\1")
  list(FILTER functions INCLUDE REGEX "^_textlite_")
  list(FILTER functions EXCLUDE REGEX "_(load|load_descriptor|save)$")  # a page has no files
  set(${variable} ${functions} PARENT_SCOPE)
endfunction()

function(web_modules name)
  cmake_parse_arguments(arg "" "" "PARTS;FUNCTIONS" ${ARGN})
  list(JOIN arg_FUNCTIONS , functions)
  foreach(kernels simd relaxed)
    set(module ${name}-${kernels})
    add_executable(${module} $<TARGET_OBJECTS:textlite_wasm_${kernels}>)
    target_link_libraries(${module} PRIVATE ${arg_PARTS})
    set_target_properties(${module} PROPERTIES SUFFIX .wasm LINKER_LANGUAGE CXX)
    target_link_options(${module} PRIVATE --no-entry -sSTANDALONE_WASM -sFILESYSTEM=0
      -sEXPORTED_FUNCTIONS=${functions},_malloc,_free)
    add_dependencies(web_modules ${module})
  endforeach()
endfunction()
add_custom_target(web_modules)

declared_functions(textlite core_functions)
web_modules(textlite PARTS textlite_c_core FUNCTIONS ${core_functions})

declared_functions(search search_functions)
list(FILTER core_functions INCLUDE REGEX "_(error_.*|load_memory|result_free|result_truncated)$")
web_modules(textlite-search PARTS textlite_c_core textlite_c_search FUNCTIONS ${core_functions} ${search_functions})

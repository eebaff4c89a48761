# Makes the library textlite_<name> from every source below the current folder.
function(textlite_library name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(textlite_${name} STATIC ${sources})
  target_include_directories(textlite_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(textlite_${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(textlite_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# Compiles FlatBuffers schemas of the current folder; `x.fbs` is included as <x_generated.h>.
function(textlite_schemas name)
  find_program(FLATC flatc REQUIRED)
  set(headers)
  foreach(schema IN LISTS ARGN)
    get_filename_component(stem ${schema} NAME_WE)
    set(header ${PROJECT_BINARY_DIR}/generated/${stem}_generated.h)
    add_custom_command(
      OUTPUT ${header}
      COMMAND ${FLATC} --cpp --no-warnings --cpp-std c++17 --scoped-enums -o ${PROJECT_BINARY_DIR}/generated
              ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
      DEPENDS ${schema})
    list(APPEND headers ${header})
  endforeach()
  add_custom_target(textlite_${name}_schemas DEPENDS ${headers})
  add_dependencies(textlite_${name} textlite_${name}_schemas)
  add_dependencies(textlite_schemas textlite_${name}_schemas)
endfunction()
add_custom_target(textlite_schemas)

# The NAME in textlite_NAME for a folder of src: device/base gives base, and android/tools gives android_tools.
function(textlite_name_of folder variable)
  string(REGEX REPLACE "^(device|tools)/" "" name ${folder})
  string(REPLACE "android/runtime" android name ${name})
  string(REPLACE / _ name ${name})
  set(${variable} ${name} PARENT_SCOPE)
endfunction()

# find_package(textlite [COMPONENTS langid android static])
#
# textlite::textlite, and textlite::langid and textlite::android where installed, are shared libraries.
# The component `static` adds each with the suffix _static, and finds the libraries that those need.

set(_textlite_dir ${CMAKE_CURRENT_LIST_DIR})
set(textlite_static_FOUND TRUE)
foreach(_textlite_name textlite langid android)
  include(${_textlite_dir}/${_textlite_name}_shared.cmake OPTIONAL RESULT_VARIABLE textlite_${_textlite_name}_FOUND)
endforeach()

foreach(_textlite_name IN LISTS textlite_FIND_COMPONENTS)
  if(textlite_FIND_REQUIRED_${_textlite_name} AND NOT textlite_${_textlite_name}_FOUND)
    set(textlite_FOUND FALSE)
    set(textlite_NOT_FOUND_MESSAGE "this textlite has no component '${_textlite_name}'")
    return()
  endif()
endforeach()

if(";${textlite_FIND_COMPONENTS};" MATCHES ";static;")
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    set(textlite_FOUND FALSE)
    set(textlite_NOT_FOUND_MESSAGE "the static libraries need the C++ linker; add CXX to project(LANGUAGES)")
    return()
  endif()
  include(${_textlite_dir}/dependencies.cmake)
  textlite_find_dependencies()
  include(${_textlite_dir}/textlite_static.cmake)
  include(${_textlite_dir}/langid_static.cmake)
  if(textlite_android_FOUND AND ";${textlite_FIND_COMPONENTS};" MATCHES ";android;")
    textlite_find_android_dependencies()
    include(${_textlite_dir}/android_static.cmake)
  endif()
endif()

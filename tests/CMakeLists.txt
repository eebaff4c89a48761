textlite_provide_googletest()

# A folder's *_test.cpp files become one program, such as kernels_test, which links that folder's library.
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    continue()
  endif()
  textlite_name_of(${folder} name)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE textlite_${name} GTest::gmock GTest::gtest_main)
  # Optimizing the tests themselves would triple their build time.
  target_compile_options(${name}_test PRIVATE -O0)
  include(${folder}/extra.cmake OPTIONAL)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_subdirectory(c_api)
if(TEXTLITE_TOOLS)
  add_subdirectory(fuzz)
endif()

find_package(GTest REQUIRED)

# The tests in tests/unit/<folder> become the program <folder>_test, which links that folder's library.
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${folder}_test PRIVATE textlite_${folder} GTest::gmock GTest::gtest_main)
  # Optimizing the tests themselves would triple their build time.
  target_compile_options(${folder}_test PRIVATE -O0)
  include(${folder}/extra.cmake OPTIONAL)
  add_test(NAME ${folder} COMMAND ${folder}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

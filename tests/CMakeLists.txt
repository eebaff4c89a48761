find_package(Threads REQUIRED)
textlite_provide_googletest()

# Every test runs in the root of the checkout, and fails if it skips.
function(textlite_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
endfunction()

# A folder's *_test.cpp files become one program, such as kernels_test, which links that folder's library.
# An extra.cmake beside them links more, from the tools.
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources OR (NOT TEXTLITE_TOOLS AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/extra.cmake))
    continue()
  endif()
  textlite_name_of(${folder} name)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE textlite_${name} GTest::gmock GTest::gtest_main Threads::Threads)
  # Optimizing the tests themselves would triple their build time.
  target_compile_options(${name}_test PRIVATE -O0)
  include(${folder}/extra.cmake OPTIONAL)
  textlite_test(${name} ${name}_test --gtest_filter=-RealModels*)
  # Suites named RealModels* read ../shared. Only `ctest -C models` knows of them.
  textlite_test(${name}_real_models ${name}_test --gtest_filter=RealModels* CONFIGURATIONS models)
endforeach()

if(TEXTLITE_TARGET_wasm)  # Node runs this one. The npm package's tests cover the C API.
  target_link_libraries(kernels_test PRIVATE textlite_wasm_simd textlite_wasm_relaxed)
  target_link_options(kernels_test PRIVATE -O1 -sNODERAWFS -sEXIT_RUNTIME)
  return()
endif()

add_subdirectory(c_api)
add_subdirectory(fuzz)

# What pytest puts before a program of this build.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
file(WRITE ${PROJECT_BINARY_DIR}/emulator.txt "${emulator}")

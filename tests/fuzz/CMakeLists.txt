file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT ${sources} harness.cpp mutator.cpp)
target_include_directories(fuzz_targets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(fuzz_targets PUBLIC -O0)
target_link_libraries(fuzz_targets PUBLIC textlite_jobs)
# harness.cpp stands before the plain and the aligned `operator new`.
target_link_options(fuzz_targets PUBLIC LINKER:--wrap=_Znwm,--wrap=_ZnwmSt11align_val_t)

add_executable(damage damage.cpp)
target_link_libraries(damage PRIVATE fuzz_targets)

if(TEXTLITE_FUZZERS)
  add_executable(fuzzer fuzzer.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(damage PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  # Compiled all the same, so that the linter sees it.
  add_library(fuzzer OBJECT fuzzer.cpp)
endif()
target_link_libraries(fuzzer PRIVATE fuzz_targets)

# Without the tools, only the targets that fuzz the device library are built.
if(TEXTLITE_TOOLS)
  file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
  set(libraries textlite_jobs)
else()
  set(sources targets/index.cpp targets/languages.cpp targets/model.cpp targets/tokenizer.cpp)
  set(libraries textlite_langid textlite_search)
endif()
add_library(fuzz_targets OBJECT ${sources} harness.cpp mutator.cpp)
target_include_directories(fuzz_targets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(fuzz_targets PUBLIC -O0)
target_compile_definitions(fuzz_targets PUBLIC _FILE_OFFSET_BITS=64 $<$<BOOL:${TEXTLITE_TOOLS}>:WITH_TOOLS>)
target_compile_definitions(fuzz_targets PRIVATE
  INDEX_MODEL="${PROJECT_SOURCE_DIR}/tests/compatibility/files/embedder_with_prompts.tflite")
target_link_libraries(fuzz_targets PUBLIC ${libraries})

# harness.cpp stands before the plain and the aligned `operator new`, whose symbols spell out the type of size_t.
set(new _Znwm)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(new _Znwj)
endif()
target_compile_definitions(fuzz_targets PRIVATE OPERATOR_NEW="${new}")
target_link_options(fuzz_targets PUBLIC LINKER:--wrap=${new},--wrap=${new}St11align_val_t)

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

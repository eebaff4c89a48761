# One Clang build serves both the sanitized tests and the fuzzers in tests/fuzz.
if(TEXTLITE_SANITIZE)
  # Optimizing the instrumented code further takes longer than it saves the tests.
  set(CMAKE_CXX_FLAGS_RELEASE "-O1")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  # An index past the end of a view usually stays inside the mapped file, where ASan cannot see it.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  # A kernel that randomizes addresses widely may put a movable program where this ASan wants its heap.
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")

  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    set(TEXTLITE_FUZZERS ON)
    # Edge counters cost the tests almost nothing, whereas tracing comparisons would slow them.
    set(guided base graph tflite tokenize ngrams runtime tasks android io checkpoint export)
    list(TRANSFORM guided PREPEND textlite_)
    add_compile_options(
      "$<$<IN_LIST:$<TARGET_PROPERTY:NAME>,${guided}>:-fsanitize-coverage=inline-8bit-counters$<COMMA>pc-table>")
  endif()
endif()

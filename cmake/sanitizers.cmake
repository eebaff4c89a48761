# One Clang build serves both the sanitized tests and the fuzzers in tests/fuzz.
if(TEXTLITE_SANITIZE)
  # Optimizing the instrumented code further takes longer than it saves the tests.
  set(CMAKE_CXX_FLAGS_RELEASE "-O1")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  # These take a quarter of the compiler's time, and what they would find ASan finds too.
  add_compile_options(-fno-sanitize=null,object-size,vptr)
  # No test spends its time in these, and they compile twice as fast so.
  set(cold hub verdicts evaluate inspect android_tools jobs cli c_core c_android)
  list(TRANSFORM cold PREPEND textlite_)
  add_compile_options("$<$<IN_LIST:$<TARGET_PROPERTY:NAME>,${cold}>:-O0>")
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

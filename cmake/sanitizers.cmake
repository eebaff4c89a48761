if(TEXTLITE_SANITIZE)
  # Optimizing the instrumented code takes longer than it saves the tests.
  set(CMAKE_CXX_FLAGS_RELEASE "-Og")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

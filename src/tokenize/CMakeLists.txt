pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
textlite_library(tokenize PUBLIC textlite_base PRIVATE PkgConfig::re2)
textlite_schemas(tokenize tokenizer.fbs)

if(TEXTLITE_TOOLS)
  add_executable(tokenizers_bench EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/tokenizers_bench.cpp)
  target_link_libraries(tokenizers_bench PRIVATE textlite_checkpoint)
endif()

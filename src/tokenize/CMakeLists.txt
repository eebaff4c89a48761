pkg_check_modules(re2 REQUIRED IMPORTED_TARGET GLOBAL re2)
textlite_library(tokenize PUBLIC textlite_base PRIVATE PkgConfig::re2)
textlite_schemas(tokenize tokenizer.fbs)

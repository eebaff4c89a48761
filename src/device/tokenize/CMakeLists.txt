textlite_library(tokenize PUBLIC textlite_base PRIVATE re2::re2)
textlite_schemas(tokenize tokenizer.fbs)

textlite_library(android
  PUBLIC textlite_ngrams textlite_runtime textlite_tflite
  PRIVATE ${android_dependencies})
textlite_schemas(android android_language.fbs android_annotator.fbs FLAGS --reflect-names)
# Android's numbers are reproduced bit for bit, which a fused multiply-add would spoil.
target_compile_options(textlite_android PRIVATE ${no_fused_multiply_add})
# ICU's C interface is the one that Android's NDK has, and its headers are light.
target_compile_definitions(textlite_android PRIVATE U_SHOW_CPLUSPLUS_API=0)

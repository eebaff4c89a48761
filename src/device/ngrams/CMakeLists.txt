textlite_library(ngrams PUBLIC textlite_kernels)
# Android's models are reproduced bit for bit, which a fused multiply-add would spoil.
target_compile_options(textlite_ngrams PRIVATE ${no_fused_multiply_add})

textlite_library(train
  PUBLIC textlite_io textlite_ngrams textlite_evaluate textlite_kernels textlite_tasks textlite_mediapipe
         textlite_export textlite_quantize textlite_tune)

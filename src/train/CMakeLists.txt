find_library(FLATBUFFERS_LIBRARY NAMES libflatbuffers.a flatbuffers REQUIRED)
textlite_library(train
  PUBLIC textlite_data textlite_embedding textlite_evaluate textlite_kernels textlite_tasks textlite_write
  PRIVATE ${FLATBUFFERS_LIBRARY})

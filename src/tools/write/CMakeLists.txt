find_library(FLATBUFFERS_LIBRARY NAMES libflatbuffers.a flatbuffers REQUIRED)
textlite_library(write PUBLIC textlite_tflite PRIVATE ${FLATBUFFERS_LIBRARY})

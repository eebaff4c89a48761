# Reading needs only FlatBuffers' headers.
find_path(FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h REQUIRED)
textlite_library(tflite PUBLIC textlite_graph)
target_include_directories(textlite_tflite SYSTEM PUBLIC ${FLATBUFFERS_INCLUDE})
textlite_schemas(tflite tflite_model.fbs tflite_metadata.fbs)

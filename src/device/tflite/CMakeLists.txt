textlite_library(tflite PUBLIC textlite_graph)
textlite_schemas(tflite tflite_model.fbs tflite_metadata.fbs)

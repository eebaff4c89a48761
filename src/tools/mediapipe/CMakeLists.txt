find_library(FLATBUFFERS_LIBRARY NAMES libflatbuffers.a flatbuffers REQUIRED)
textlite_library(mediapipe
  PUBLIC textlite_io textlite_verdicts
  PRIVATE ${FLATBUFFERS_LIBRARY} nlohmann_json::nlohmann_json)

# FlatBuffers prints JSON by reading the schema at run time.
set(schema_path ${PROJECT_SOURCE_DIR}/src/device/tflite/tflite_metadata.fbs)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema_path})
file(READ ${schema_path} schema)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/tflite_metadata_schema.h @ONLY
     CONTENT "#pragma once\ninline constexpr const char* kMetadataSchema = R\"fbs(@schema@)fbs\";\n")

textlite_library(langid PUBLIC textlite_tasks)

set(model ${CMAKE_CURRENT_SOURCE_DIR}/languages.tflite)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
# A compiler cache does not look into what the assembler includes, so the source itself names its hash.
file(SHA256 ${model} model_hash)
configure_file(built_in_model.cpp.in built_in_model.cpp @ONLY)
target_sources(textlite_langid PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in_model.cpp)

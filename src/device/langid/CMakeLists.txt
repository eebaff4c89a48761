textlite_library(langid PUBLIC textlite_tasks textlite_languages)

# The model is a target of its own, so that an app may leave it out.
set(model ${CMAKE_CURRENT_SOURCE_DIR}/languages.tflite)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model})
# A compiler cache does not look into what the assembler includes, so the source itself names its hash.
file(SHA256 ${model} model_hash)
configure_file(built_in_model.cpp.in built_in_model.cpp @ONLY)
add_library(textlite_languages STATIC ${CMAKE_CURRENT_BINARY_DIR}/built_in_model.cpp)
target_link_libraries(textlite_languages PUBLIC textlite_base)

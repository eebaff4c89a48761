textlite_library(langid PUBLIC textlite_tasks textlite_languages)
textlite_compile_for_size(textlite_langid word_model.cpp words.cpp)

# The model is a target of its own, so that an app may leave it out.
add_library(textlite_languages STATIC)
textlite_embed(textlite_languages FILE languages.tflite
  HEADER device/langid/language_identifier.h FUNCTION textlite::langid::built_in_model)
target_link_libraries(textlite_languages PUBLIC textlite_base)

find_library(FLATBUFFERS_LIBRARY NAMES libflatbuffers.a flatbuffers REQUIRED)
textlite_library(language_training PUBLIC textlite_langid textlite_train PRIVATE ${FLATBUFFERS_LIBRARY})

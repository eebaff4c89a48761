#include <textlite/langid.h>

#include "device/langid/language_identifier.h"

textlite_error* textlite_langid_load(textlite_model** model) {
  const textlite::Bytes file = textlite::langid::built_in_model();
  const textlite_load_options options{.size = sizeof options, .flags = TEXTLITE_BORROW};
  return textlite_load_memory(file.data(), file.size(), &options, model);
}

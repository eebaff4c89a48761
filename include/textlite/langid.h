/* The built-in language model. It is a library of its own, textlite-langid, which an app may leave out. */
#ifndef TEXTLITE_LANGID_H
#define TEXTLITE_LANGID_H

#include <textlite/textlite.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A model for `textlite_identify_language`. Its labels are the languages that it knows. */
TEXTLITE_API textlite_error* textlite_langid_load(textlite_model** model);

#ifdef __cplusplus
}
#endif

#endif

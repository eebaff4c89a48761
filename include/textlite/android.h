/* Android's own text models, on any system: lang_id.model, and the annotator textclassifier.*.model. They
 * are a library of their own, textlite-android, which an app may leave out. The conventions, errors and
 * results are those of <textlite/textlite.h>. */
#ifndef TEXTLITE_ANDROID_H
#define TEXTLITE_ANDROID_H

#include <textlite/textlite.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*) */

/** A file of either kind. A function for the other kind gives TEXTLITE_WRONG_TASK. */
typedef struct textlite_android_model textlite_android_model;

/** A flag for loading: leave out the annotator's rules, and keep its networks. */
enum { TEXTLITE_ANDROID_NO_RULES = 4 };

/** As `textlite_load` and its kin. Of the options, only `flags` is read. */
TEXTLITE_API textlite_error* textlite_android_load(const char* path, const textlite_load_options* options,
                                                   textlite_android_model** model);
TEXTLITE_API textlite_error* textlite_android_load_memory(const void* data, size_t bytes,
                                                          const textlite_load_options* options,
                                                          textlite_android_model** model);
TEXTLITE_API textlite_error* textlite_android_load_descriptor(int descriptor, int64_t offset, int64_t length,
                                                              const textlite_load_options* options,
                                                              textlite_android_model** model);
TEXTLITE_API void textlite_android_model_free(textlite_android_model* model);

/* ---- The language identifier ---- */

/** The code of a language, in the order of the logits. An annotator has none. */
TEXTLITE_API const char* textlite_android_model_language(const textlite_android_model* model, size_t index);

/** As `textlite_identify_language`. "und" leads where Android answers that. */
TEXTLITE_API textlite_error* textlite_android_identify_language(const textlite_android_model* model,
                                                                const textlite_text* texts, size_t count,
                                                                const textlite_options* options,
                                                                textlite_result** result);

/* ---- The annotator ----
 * As on Android, text that is not UTF-8, and a span that is empty or outside the text, are no error: they
 * give no entity, and leave a tap as it is. `textlite_result_truncated` says that a rule ran out of time, so
 * entities may be missing. */

/** What dates are read against. */
typedef struct textlite_android_options {
  size_t size;
  /** BCP 47 tags with commas between them; "en" by default. */
  const char* locales;
  /** Such as "Europe/Paris" or "GMT+02:00"; the system's by default. */
  const char* time_zone;
  /** What "tomorrow" counts from, in milliseconds since 1970; now by default. */
  int64_t reference_time_ms;
} textlite_android_options;

/** A span for each entity, from left to right. */
TEXTLITE_API textlite_error* textlite_android_annotate(const textlite_android_model* model,
                                                       const textlite_text* texts, size_t count,
                                                       const textlite_android_options* options,
                                                       textlite_result** result);
/** One span: what to select when the user taps from `start` to `end`. */
TEXTLITE_API textlite_error* textlite_android_select(const textlite_android_model* model, textlite_text text,
                                                     size_t start, size_t end,
                                                     const textlite_android_options* options,
                                                     textlite_result** result);
/** At most one span: what the selection from `start` to `end` is, which may be "other". */
TEXTLITE_API textlite_error* textlite_android_classify(const textlite_android_model* model,
                                                       textlite_text text, size_t start, size_t end,
                                                       const textlite_android_options* options,
                                                       textlite_result** result);

/* ---- The pieces ---- */

/** How a matrix stores an element. Numbers are little-endian, and need not be aligned. */
enum {
  TEXTLITE_ANDROID_FLOAT32 = 0,
  TEXTLITE_ANDROID_BFLOAT16 = 1, /**< The high half of a float32; Android calls it FLOAT16. */
  TEXTLITE_ANDROID_UINT8 = 2,    /**< (byte - 128) * scale; bfloat16 scales. */
  TEXTLITE_ANDROID_UINT4 = 3,    /**< (16 * nibble - 120) * scale, high nibble first; bfloat16 scales. */
  TEXTLITE_ANDROID_PACKED = 4    /**< (field - 2^(bits - 1)) * scale, lowest bits first; float32 scales. */
};

/** A view of the file, row-major. Weights are inputs x outputs, and a bias is outputs x 1. */
typedef struct textlite_android_matrix {
  int32_t type;
  int32_t rows;
  int32_t columns;
  /** Of one element. */
  int32_t bits;
  const void* data;
  size_t row_bytes;
  /** One for each row, or NULL. */
  const void* scales;
  /** For a language identifier's embedding: how many consecutive features look their rows up in it. */
  int32_t features;
} textlite_android_matrix;

enum {
  TEXTLITE_ANDROID_EMBEDDING = 0,
  TEXTLITE_ANDROID_HIDDEN_WEIGHTS = 1,
  TEXTLITE_ANDROID_HIDDEN_BIAS = 2,
  TEXTLITE_ANDROID_SOFTMAX_WEIGHTS = 3,
  TEXTLITE_ANDROID_SOFTMAX_BIAS = 4
};

/** The matrices of one of those roles, in order. An annotator has at most one embedding, and no others. */
TEXTLITE_API const textlite_android_matrix* textlite_android_model_matrix(const textlite_android_model* model,
                                                                          int32_t role, size_t index);

/** Runs a language identifier's network. For each i below `count`, feature `features[i]` gains row `rows[i]`
 * of its embedding, times `weights[i]`. `logits` has a place for each language. */
TEXTLITE_API textlite_error* textlite_android_logits(const textlite_android_model* model,
                                                     const int32_t* features, const int32_t* rows,
                                                     const float* weights, size_t count, float* logits,
                                                     size_t logit_count);

/** Adds an annotator's embedding of sparse ids, the mean of their rows, to `sum`, which has a place for each
 * column. An id is a hash bucket; a pruned table maps it to its row. */
TEXTLITE_API textlite_error* textlite_android_add_embedding(const textlite_android_model* model,
                                                            const int32_t* ids, size_t count, float* sum,
                                                            size_t columns);

/* NOLINTEND(modernize-*) */
#ifdef __cplusplus
}
#endif

#endif

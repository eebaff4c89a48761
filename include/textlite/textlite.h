/* textlite's C API. It is C99, and <textlite/textlite.hpp> wraps it for C++.
 *
 * Errors. A function that can fail returns NULL on success, and otherwise an error for the caller to free.
 *   Its last argument, which receives a new model or result, is then set to NULL. Nothing throws, aborts or
 *   prints, and a model is as usable after an error as before.
 * Ownership. Models, results and errors are each freed by their own function, which accepts NULL. Any other
 *   pointer that the library returns lasts as long as the object that it came from. A result does not need
 *   its model. The library keeps no pointer of the caller's after a call, except with TEXTLITE_BORROW.
 * Threads. Any number of threads may use one object at once, as long as none frees it.
 * Text is UTF-8. Offsets count bytes from 0, and an end is exclusive. Returned strings end with a NUL.
 * Lists are read by index: past the end, or for a NULL object, a function returns NULL, 0 or false.
 * Growth. Later versions only add functions, constants, and fields at the end of structs. So a struct that
 *   the caller fills starts with `size`, its sizeof, and in it a zero always means the default:
 *       textlite_options options = {.size = sizeof options, .top_k = 3};
 *   NULL options are all defaults. Structs that the library fills are only ever reached by pointer.
 */
#ifndef TEXTLITE_TEXTLITE_H
#define TEXTLITE_TEXTLITE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* On Windows, a DLL exports the functions that bear this mark, and its import library needs none. */
#if defined(__GNUC__) && !defined(_WIN32)
#define TEXTLITE_API __attribute__((visibility("default")))
#else
#define TEXTLITE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*) */

/** "MAJOR.MINOR.PATCH" of the library that is running. */
TEXTLITE_API const char* textlite_version(void);

/** Asks Linux to let this process use Intel's AMX, which makes int8 encoders up to twice as fast. Call it
 * before loading any model. Returns false, with no harm done, on other machines and where Linux refuses. Once
 * it is granted, sigaltstack refuses stacks below getauxval(AT_MINSIGSTKSZ), so the library never asks by
 * itself. */
TEXTLITE_API bool textlite_request_amx(void);

/** Where a number allows it: every core, every label, or the rest of the file. */
enum { TEXTLITE_ALL = -1 };

/* ---- Errors ---- */

typedef struct textlite_error textlite_error;

enum {
  TEXTLITE_OK = 0,
  TEXTLITE_BAD_INPUT = 1,   /**< An argument, a text or a tensor is wrong. */
  TEXTLITE_WRONG_TASK = 2,  /**< The model does not do what the function asks. */
  TEXTLITE_DAMAGED = 3,     /**< The file is no model, or breaks its format. */
  TEXTLITE_UNSUPPORTED = 4, /**< Valid, but beyond this version. */
  TEXTLITE_TOO_LARGE = 5,   /**< Past a documented limit. */
  TEXTLITE_IO = 6,          /**< The file cannot be read. */
  TEXTLITE_NO_MEMORY = 7,
  TEXTLITE_INTERNAL = 8 /**< A fault of textlite's own. */
};

/** TEXTLITE_OK for NULL. */
TEXTLITE_API int32_t textlite_error_code(const textlite_error* error);
/** For people: what went wrong, and the cure. Its wording may change. Empty for NULL. */
TEXTLITE_API const char* textlite_error_message(const textlite_error* error);
TEXTLITE_API void textlite_error_free(textlite_error* error);

/* ---- Text ---- */

/** A pointer and a length, for ever: the one struct without room to grow. It needs no NUL. */
typedef struct textlite_text {
  const char* data;
  size_t length;
} textlite_text;

static inline textlite_text textlite_text_of(const char* string) {
  const textlite_text text = {string, string ? strlen(string) : 0};
  return text;
}

enum { TEXTLITE_BYTES = 0, TEXTLITE_CODE_POINTS = 1, TEXTLITE_UTF16 = 2 };

/** Converts offsets into `text` from one of those units to another, in place and in one pass. They may come
 * in any order. One inside a character moves to its start; one past the end is an error, and changes none. */
TEXTLITE_API textlite_error* textlite_convert_offsets(textlite_text text, int32_t from_unit, int32_t to_unit,
                                                      size_t* offsets, size_t count);

/* ---- Tensors ---- */

/** Numbered as in a .tflite file. */
enum {
  TEXTLITE_FLOAT32 = 0,
  TEXTLITE_FLOAT16 = 1,
  TEXTLITE_INT32 = 2,
  TEXTLITE_UINT8 = 3,
  TEXTLITE_INT64 = 4,
  TEXTLITE_STRING = 5, /**< Each element is a textlite_text. */
  TEXTLITE_BOOL = 6,
  TEXTLITE_INT16 = 7,
  TEXTLITE_INT8 = 9,
  TEXTLITE_FLOAT64 = 10,
  TEXTLITE_UINT32 = 15,
  TEXTLITE_UINT16 = 16
};

typedef struct textlite_tensor {
  /** 0 where the library fills it. */
  size_t size;
  const char* name;
  int32_t type;
  int32_t rank;
  /** In a model's own inputs and outputs, -1 is a dimension that may vary, and `data` is NULL. */
  const int32_t* shape;
  /** Row-major. */
  const void* data;
  size_t bytes;
  /** Unless `scale` is 0, an element stands for scale * (element - zero_point). Not read from the caller. */
  float scale;
  int32_t zero_point;
} textlite_tensor;

/* ---- Models ---- */

typedef struct textlite_model textlite_model;

enum {
  /** Use the caller's memory in place. It must stay, unchanged, until the model is freed. */
  TEXTLITE_BORROW = 1,
  /** Tokenize as MediaPipe would, even where the file holds the exact tokenizer. */
  TEXTLITE_MEDIAPIPE_TOKENIZER = 2
};

typedef struct textlite_load_options {
  size_t size;
  /** Which signature to run. By default "serving_default", or else the first. */
  const char* signature;
  /** The threads that one call may use: 1 by default, or TEXTLITE_ALL. Answers do not depend on it. */
  int32_t threads;
  uint32_t flags;
} textlite_load_options;

/** Maps a .tflite file. The model keeps its answers if the file is then overwritten, renamed or deleted. */
TEXTLITE_API textlite_error* textlite_load(const char* path, const textlite_load_options* options,
                                           textlite_model** model);
/** Copies the bytes, unless TEXTLITE_BORROW is set and they start on a multiple of 4. */
TEXTLITE_API textlite_error* textlite_load_memory(const void* data, size_t bytes,
                                                  const textlite_load_options* options,
                                                  textlite_model** model);
/** Maps a part of an open file, such as an Android asset; it is copied if `offset` is no multiple of 4.
 * `length` may be TEXTLITE_ALL. The descriptor stays the caller's, who may close it at once.
 * On Windows it is the file's HANDLE, as `(int)_get_osfhandle(fd)` gives it. */
TEXTLITE_API textlite_error* textlite_load_descriptor(int descriptor, int64_t offset, int64_t length,
                                                      const textlite_load_options* options,
                                                      textlite_model** model);
TEXTLITE_API void textlite_model_free(textlite_model* model);

/** "text-classification", "feature-extraction", "token-classification", "question-answering", "fill-mask",
 * "multiple-choice", "image-classification", or "unknown" for a model that takes only tensors. */
TEXTLITE_API const char* textlite_model_task(const textlite_model* model);
TEXTLITE_API const char* textlite_model_label(const textlite_model* model, size_t index);
/** The names of the model's prompts, and of the file's signatures. */
TEXTLITE_API const char* textlite_model_prompt(const textlite_model* model, size_t index);
TEXTLITE_API const char* textlite_model_signature(const textlite_model* model, size_t index);
TEXTLITE_API const textlite_tensor* textlite_model_input(const textlite_model* model, size_t index);
TEXTLITE_API const textlite_tensor* textlite_model_output(const textlite_model* model, size_t index);

/* ---- Results ---- */

/** For each input of a call, a list of one kind of item: labels, spans, tokens, numbers, tensors or hits. */
typedef struct textlite_result textlite_result;

typedef struct textlite_label {
  const char* label;
  float score;
  /** Of the class, the choice, the language or the token. -1 for an "und" that the model has no class for. */
  int32_t index;
  /** Which mask of the text, or which output of a classifier with several. Groups come in order from 0. */
  int32_t group;
} textlite_label;

typedef struct textlite_span {
  /** Empty for an answer, a selection and evidence. */
  const char* label;
  /** A copy of the input from `start` to `end`. */
  const char* text;
  size_t text_length;
  size_t start;
  size_t end;
  float score;
  /** The rest is from Android's annotator. Of entities that overlap, the highest priority stays. */
  float priority;
  /** A date's finest unit, from "year" to "second"; otherwise empty. */
  const char* granularity;
  /** A date's readings in milliseconds since 1970: two where it may be morning or evening. */
  const int64_t* times;
  size_t time_count;
} textlite_span;

typedef struct textlite_token {
  /** As the vocabulary spells it. */
  const char* token;
  int32_t id;
  int32_t type_id;
  /** 0 for the text, 1 for its pair, and -1 for a token that the tokenizer added, which has no offsets. */
  int32_t sequence;
  size_t start;
  size_t end;
} textlite_token;

/** How many items the input has. */
TEXTLITE_API size_t textlite_result_count(const textlite_result* result, size_t input);
/** Whether the input was too long for the model, and a part of it went unread. */
TEXTLITE_API bool textlite_result_truncated(const textlite_result* result, size_t input);
TEXTLITE_API const textlite_label* textlite_result_label(const textlite_result* result, size_t input,
                                                         size_t index);
TEXTLITE_API const textlite_span* textlite_result_span(const textlite_result* result, size_t input,
                                                       size_t index);
TEXTLITE_API const textlite_token* textlite_result_token(const textlite_result* result, size_t input,
                                                         size_t index);
/** With TEXTLITE_EXPLAIN, beside the labels: a word of the text, whose `score` is how much the best label's
 * log-odds fall without it. The highest comes first. */
TEXTLITE_API const textlite_span* textlite_result_evidence(const textlite_result* result, size_t input,
                                                           size_t index);
/** `textlite_result_count` numbers. */
TEXTLITE_API const float* textlite_result_embedding(const textlite_result* result, size_t input);
/** An output of `textlite_run`, which counts as input 0. */
TEXTLITE_API const textlite_tensor* textlite_result_tensor(const textlite_result* result, size_t index);
TEXTLITE_API void textlite_result_free(textlite_result* result);

/* ---- Tasks ----
 * Each takes `count` inputs. Many in one call are quicker than a call for each, and get the same answers. */

enum {
  /** Give the best span even where the model finds that the context holds no answer. */
  TEXTLITE_ALWAYS_ANSWER = 1,
  /** For classifying and choosing: find the evidence for the best label. It runs the model for each word. */
  TEXTLITE_EXPLAIN = 2,
  /** For choosing with an NLI model: score each choice by itself, so that several may be right. */
  TEXTLITE_MULTI_LABEL = 4,
  /** For identifying: also split each text by language, whatever its length. `textlite_result_span` gives
   * the parts, from left to right, and `textlite_result_count` still counts the labels. */
  TEXTLITE_SPANS = 8
};

/** A function ignores the options that do not concern it. */
typedef struct textlite_options {
  size_t size;
  /** The most labels for an input, or TEXTLITE_ALL. By default 5, yet every choice, and every label that a
   * multi-label model chose. */
  int32_t top_k;
  /** Labels and entities with a lower score are dropped. Without this and `top_k`, a threshold in the
   * model's MediaPipe metadata applies. */
  float threshold;
  /** For classifying, embedding and choosing: the name of one of the model's prompts, or else a text to put
   * first. NULL is the model's default prompt, and "" is none. */
  const char* prompt;
  /** For identifying: the only languages that may be named, such as "en,fr,de". */
  const char* languages;
  /** Any of the flags above. */
  size_t flags;
  /** For choosing, unless the model is for multiple choice: the text that each choice is put into, in place
   * of "{}". NULL is "This example is {}." for an NLI model, and otherwise the choice alone. */
  const char* choice_template;
} textlite_options;

/** Labels, best first. `pairs` is NULL, or the second text of each input. */
TEXTLITE_API textlite_error* textlite_classify(const textlite_model* model, const textlite_text* texts,
                                               const textlite_text* pairs, size_t count,
                                               const textlite_options* options, textlite_result** result);
/** An embedding. */
TEXTLITE_API textlite_error* textlite_embed(const textlite_model* model, const textlite_text* texts,
                                            size_t count, const textlite_options* options,
                                            textlite_result** result);
/** How alike an embedder finds each text and its pair: the cosine, unless the checkpoint names another
 * measure. The result holds it as an embedding of one number. */
TEXTLITE_API textlite_error* textlite_similarity(const textlite_model* model, const textlite_text* texts,
                                                 const textlite_text* pairs, size_t count,
                                                 const textlite_options* options, textlite_result** result);
/** A span for each entity, from left to right. A long text is read whole, sentence by sentence. */
TEXTLITE_API textlite_error* textlite_tag(const textlite_model* model, const textlite_text* texts,
                                          size_t count, const textlite_options* options,
                                          textlite_result** result);
/** One span of the context, which is empty if the context holds no answer. */
TEXTLITE_API textlite_error* textlite_answer(const textlite_model* model, const textlite_text* questions,
                                             const textlite_text* contexts, size_t count,
                                             const textlite_options* options, textlite_result** result);
/** Labels, best first, in a group for each "[MASK]" or "<mask>". */
TEXTLITE_API textlite_error* textlite_fill_mask(const textlite_model* model, const textlite_text* texts,
                                                size_t count, const textlite_options* options,
                                                textlite_result** result);
/** The choices as labels, best first, from an embedder, a cross-encoder, an NLI model or one for multiple
 * choice. Those of all the texts stand end to end in `choices`, and text i has
 * `choice_counts[i]` of them. */
TEXTLITE_API textlite_error* textlite_choose(const textlite_model* model, const textlite_text* texts,
                                             const textlite_text* choices, const size_t* choice_counts,
                                             size_t count, const textlite_options* options,
                                             textlite_result** result);
/** Labels, best first, from a classifier of languages such as that of <textlite/langid.h>. "und" leads where
 * the text has no language, or the best is below the model's threshold. */
TEXTLITE_API textlite_error* textlite_identify_language(const textlite_model* model,
                                                        const textlite_text* texts, size_t count,
                                                        const textlite_options* options,
                                                        textlite_result** result);

/** A byte for each channel, in this order. Alpha is ignored. */
enum { TEXTLITE_RGB = 0, TEXTLITE_RGBA = 1, TEXTLITE_BGRA = 2 };

/** Of any width and height: it is resized as the model asks. */
typedef struct textlite_image {
  size_t size;
  /** Row by row from the top. */
  const uint8_t* pixels;
  int32_t width;
  int32_t height;
  int32_t format;
  /** From the start of one row to the next. By default there is no gap. */
  int32_t row_bytes;
} textlite_image;

/** Labels, best first. */
TEXTLITE_API textlite_error* textlite_classify_images(const textlite_model* model,
                                                      const textlite_image* images, size_t count,
                                                      const textlite_options* options,
                                                      textlite_result** result);
/** An embedding. */
TEXTLITE_API textlite_error* textlite_embed_images(const textlite_model* model, const textlite_image* images,
                                                   size_t count, const textlite_options* options,
                                                   textlite_result** result);

/* ---- Below the tasks ---- */

/** Tokens, with no prompt and no padding. They are cut to the model's length, unless it tags or answers.
 * `pairs` is NULL, or the second text of each input. */
TEXTLITE_API textlite_error* textlite_tokenize(const textlite_model* model, const textlite_text* texts,
                                               const textlite_text* pairs, size_t count,
                                               const textlite_options* options, textlite_result** result);

/** Runs the graph once. `inputs` holds each of the model's, by name and in any order; TEXTLITE_FLOAT32 values
 * for an input of another type are converted, and so quantized. The outputs are in the model's order. */
TEXTLITE_API textlite_error* textlite_run(const textlite_model* model, const textlite_tensor* inputs,
                                          size_t count, textlite_result** result);

/* NOLINTEND(modernize-*) */
#ifdef __cplusplus
}
#endif

#endif

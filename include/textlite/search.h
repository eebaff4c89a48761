/* Search by meaning and by keyword. It is part of the library textlite, under the rules of
 * <textlite/textlite.h>.
 *
 * An index shares its model, which the caller may free first; memory that the model borrows must stay until
 * both are freed. Threads may search while others add, remove or save. A change takes effect whole or not at
 * all, and stays in memory until the index is saved.
 */
#ifndef TEXTLITE_SEARCH_H
#define TEXTLITE_SEARCH_H

#include <textlite/textlite.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*) */

typedef struct textlite_index textlite_index;

typedef struct textlite_index_options {
  size_t size;
  /** The language in which to stem all words, such as "de", or "none". By default each document's own. */
  const char* language;
  /** Each is the name of one of the model's prompts, or else a text to put first. NULL is the model's own for
   * that use, and "" is none. */
  const char* query_prompt;
  const char* document_prompt;
  /** The longest passage. By default 256, or the model's limit if that is lower. */
  size_t passage_tokens;
} textlite_index_options;

/** An empty index, for a model that embeds texts. */
TEXTLITE_API textlite_error* textlite_index_create(const textlite_model* model,
                                                   const textlite_index_options* options,
                                                   textlite_index** index);
/** These three hold a file as `textlite_load` and its kin do. `flags` is 0 or TEXTLITE_BORROW. An index that
 * was made with another model is TEXTLITE_BAD_INPUT. */
TEXTLITE_API textlite_error* textlite_index_load(const textlite_model* model, const char* path,
                                                 textlite_index** index);
TEXTLITE_API textlite_error* textlite_index_load_memory(const textlite_model* model, const void* data,
                                                        size_t bytes, uint32_t flags, textlite_index** index);
TEXTLITE_API textlite_error* textlite_index_load_descriptor(const textlite_model* model, int descriptor,
                                                            int64_t offset, int64_t length,
                                                            textlite_index** index);
TEXTLITE_API void textlite_index_free(textlite_index* index);

/** How many documents it has. */
TEXTLITE_API size_t textlite_index_count(const textlite_index* index);
/** For input 0, a hit with only an `id` for each document, in the order in which they were added. */
TEXTLITE_API textlite_error* textlite_index_ids(const textlite_index* index, textlite_result** result);

typedef struct textlite_document {
  size_t size;
  textlite_text id;
  /** Of any length: it is cut into passages. */
  textlite_text text;
  /** It is read with each passage, and may be empty. */
  textlite_text title;
} textlite_document;

/** A document replaces the one that has its id, and keeps the vectors of its unchanged passages. An empty
 * document, or an id that comes twice, fails the whole call. */
TEXTLITE_API textlite_error* textlite_index_add(textlite_index* index, const textlite_document* documents,
                                                size_t count);
/** `removed`, unless NULL, receives how many of them were there. */
TEXTLITE_API textlite_error* textlite_index_remove(textlite_index* index, const textlite_text* ids,
                                                   size_t count, size_t* removed);

/** The file appears whole or not at all, and may be the one that the index was loaded from. */
TEXTLITE_API textlite_error* textlite_index_save(textlite_index* index, const char* path);
/** The same bytes, for `textlite_result_bytes`. */
TEXTLITE_API textlite_error* textlite_index_save_memory(const textlite_index* index,
                                                        textlite_result** result);
TEXTLITE_API const void* textlite_result_bytes(const textlite_result* result, size_t* bytes);

enum { TEXTLITE_HYBRID = 0, TEXTLITE_VECTORS = 1, TEXTLITE_KEYWORDS = 2 };

typedef struct textlite_search_options {
  size_t size;
  /** The most documents for a query, or TEXTLITE_ALL. By default 10. */
  int32_t top_k;
  /** One of the three above. */
  int32_t mode;
  /** What a hit's offsets count: TEXTLITE_BYTES, TEXTLITE_CODE_POINTS or TEXTLITE_UTF16. */
  int32_t offset_unit;
  /** How many hits the reranker reads. By default 30, and never fewer than `top_k`. */
  int32_t candidates;
  /** A cross-encoder, whose scores then order the hits. */
  const textlite_model* reranker;
} textlite_search_options;

/** A document, with its best passage. */
typedef struct textlite_hit {
  textlite_text id;
  textlite_text title;
  /** A copy of the document's text from `start` to `end`. */
  textlite_text text;
  size_t start;
  size_t end;
  float score;
} textlite_hit;

/** Hits for each query, best first. An empty query has none. */
TEXTLITE_API textlite_error* textlite_index_search(const textlite_index* index, const textlite_text* queries,
                                                   size_t count, const textlite_search_options* options,
                                                   textlite_result** result);
TEXTLITE_API const textlite_hit* textlite_result_hit(const textlite_result* result, size_t input,
                                                     size_t index);

/* NOLINTEND(modernize-*) */
#ifdef __cplusplus
}
#endif

#endif

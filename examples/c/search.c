/* Adds a note to an index, saves it, and searches it. usage: search MODEL INDEX QUERY */
#include <stdio.h>
#include <textlite/search.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const textlite_text query = textlite_text_of(argv[3]);
  const textlite_document note = {.size = sizeof note,
                                  .id = textlite_text_of("note-1"),
                                  .text = textlite_text_of("The spare key is under the blue pot.")};
  textlite_model* model = NULL;
  textlite_index* index = NULL;
  textlite_result* result = NULL;

  textlite_error* error = textlite_load(argv[1], NULL, &model);
  if (!error) error = textlite_index_load(model, argv[2], &index);
  if (!error) error = textlite_index_add(index, &note, 1);
  if (!error) error = textlite_index_save(index, argv[2]);
  if (!error) error = textlite_index_search(index, &query, 1, NULL, &result);
  if (error) fprintf(stderr, "%s\n", textlite_error_message(error));

  for (size_t i = 0; i < textlite_result_count(result, 0); ++i) {
    const textlite_hit* hit = textlite_result_hit(result, 0, i);
    printf("%.4f %s\n", hit->score, hit->id.data);
  }

  const int status = error ? 1 : 0;
  textlite_result_free(result);
  textlite_index_free(index);
  textlite_model_free(model);
  textlite_error_free(error);
  return status;
}

/* Prints a text's labels, best first. usage: classify MODEL TEXT */
#include <stdio.h>
#include <textlite/textlite.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const textlite_text text = textlite_text_of(argv[2]);
  textlite_model* model = NULL;
  textlite_result* result = NULL;

  textlite_error* error = textlite_load(argv[1], NULL, &model);
  if (!error) error = textlite_classify(model, &text, NULL, 1, NULL, &result);
  if (error) fprintf(stderr, "%s\n", textlite_error_message(error));

  for (size_t i = 0; i < textlite_result_count(result, 0); ++i) {
    const textlite_label* label = textlite_result_label(result, 0, i);
    printf("%s %.4f\n", label->label, label->score);
  }

  const int status = error ? 1 : 0;
  textlite_result_free(result);
  textlite_model_free(model);
  textlite_error_free(error);
  return status;
}

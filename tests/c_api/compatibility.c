/* A C99 program that follows the released manual. What it asks changes only with an upgrade step in
 * CHANGELOG.md. It runs in the root of the checkout, and its answers are those of the JSON files beside the
 * models, or for the pieces of Android's models NumPy's. */
#define _POSIX_C_SOURCE 200809L /* NOLINT */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <textlite/langid.h>
#include <textlite/textlite.h>
#include <unistd.h>

#ifndef WITHOUT_ANDROID_MODELS
#include <textlite/android.h>
#endif

#define FILES "tests/compatibility/files/"
#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) check(succeeded(call), #call, __LINE__)

static void check(bool holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "compatibility.c:%d: %s\n", line, what);
  exit(1);
}

static bool succeeded(textlite_error* error) {
  if (error) fprintf(stderr, "%s\n", textlite_error_message(error));
  return error == NULL;
}

static int32_t code_of(textlite_error* error) {
  const int32_t code = textlite_error_code(error);
  textlite_error_free(error);
  return code;
}

static bool same(const char* found, const char* expected) { return found && strcmp(found, expected) == 0; }
static bool near(double found, double expected) {
  return found > expected - 0.002 && found < expected + 0.002;
}

static bool is_label(const textlite_result* result, size_t input, size_t index, const char* name,
                     double score) {
  const textlite_label* label = textlite_result_label(result, input, index);
  return label && same(label->label, name) && near(label->score, score) && label->group == 0;
}

static bool is_span(const textlite_span* span, const char* label, const char* text, size_t start,
                    double score) {
  return span && same(span->label, label) && same(span->text, text) && span->text_length == strlen(text) &&
         span->start == start && span->end == start + strlen(text) && near(span->score, score);
}

static size_t read_file(const char* path, void* buffer, size_t capacity) {
  FILE* file = fopen(path, "rb");
  CHECK(file != NULL);
  const size_t size = fread(buffer, 1, capacity, file);
  fclose(file);
  return size;
}

static textlite_model* load(const char* path) {
  textlite_model* model = NULL;
  OK(textlite_load(path, NULL, &model));
  return model;
}

/* Callers in other languages copy these numbers. */
static void constants(void) {
  const int32_t codes[] = {TEXTLITE_OK,      TEXTLITE_BAD_INPUT,   TEXTLITE_WRONG_TASK,
                           TEXTLITE_DAMAGED, TEXTLITE_UNSUPPORTED, TEXTLITE_TOO_LARGE,
                           TEXTLITE_IO,      TEXTLITE_NO_MEMORY,   TEXTLITE_INTERNAL};
  for (int32_t code = 0; code < 9; ++code) CHECK(codes[code] == code);
  const int32_t found[] = {TEXTLITE_ALL,   TEXTLITE_BORROW,      TEXTLITE_MEDIAPIPE_TOKENIZER,
                           TEXTLITE_BYTES, TEXTLITE_CODE_POINTS, TEXTLITE_UTF16,
                           TEXTLITE_RGB,   TEXTLITE_RGBA,        TEXTLITE_BGRA};
  const int32_t expected[] = {-1, 1, 2, 0, 1, 2, 0, 1, 2};
  CHECK(memcmp(found, expected, sizeof expected) == 0);
  CHECK(strchr(textlite_version(), '.') != NULL);
}

static void check_classifier_and_free(textlite_model* model) {
  const textlite_text texts[] = {{"The film was good. (not this)", 18},
                                 textlite_text_of("Zoë 😀 is not in Paris")};
  const textlite_options options = {.size = sizeof options, .top_k = 2};
  textlite_result* result = NULL;
  OK(textlite_classify(model, texts, NULL, 2, &options, &result));
  textlite_model_free(model);
  CHECK(textlite_result_count(result, 0) == 2 && !textlite_result_truncated(result, 0));
  CHECK(is_label(result, 0, 0, "fair", 0.4562065) && is_label(result, 0, 1, "good", 0.2829758));
  CHECK(is_label(result, 1, 1, "good", 0.3074659) && textlite_result_label(result, 1, 1)->index == 2);
  CHECK(!textlite_result_label(result, 0, 2) && !textlite_result_label(result, 2, 0));
  textlite_result_free(result);
}

static void loading(void) {
  check_classifier_and_free(load(FILES "classifier.tflite"));

  static uint32_t buffer[1 << 16];
  const size_t size = read_file(FILES "classifier.tflite", buffer, sizeof buffer);
  const textlite_load_options options = {
      .size = sizeof options, .signature = "serving_default", .threads = 2, .flags = TEXTLITE_BORROW};
  textlite_model* model = NULL;
  OK(textlite_load_memory(buffer, size, &options, &model));
  check_classifier_and_free(model);

  OK(textlite_load_memory(buffer, size, NULL, &model));
  memset(buffer, 0, size);
  check_classifier_and_free(model);

  const int descriptor = open(FILES "classifier.tflite", O_RDONLY);
  OK(textlite_load_descriptor(descriptor, 0, TEXTLITE_ALL, NULL, &model));
  close(descriptor);
  check_classifier_and_free(model);

  CHECK(code_of(textlite_load_memory(buffer, size, NULL, &model)) == TEXTLITE_DAMAGED && model == NULL);
  CHECK(code_of(textlite_load(FILES "absent.tflite", NULL, &model)) == TEXTLITE_IO);
}

static void pairs_and_long_texts(void) {
  textlite_model* model = load(FILES "classifier.tflite");
  const textlite_text text = textlite_text_of("who is it?");
  const textlite_text pair = textlite_text_of("it is a very bad movie");
  const textlite_options options = {.size = sizeof options, .threshold = 0.4F};
  textlite_result* result = NULL;
  OK(textlite_classify(model, &text, &pair, 1, &options, &result));
  CHECK(textlite_result_count(result, 0) == 1 && is_label(result, 0, 0, "fair", 0.4327958));
  textlite_result_free(result);

  char commas[500];
  memset(commas, ',', sizeof commas);
  const textlite_text long_text = {commas, sizeof commas};
  OK(textlite_classify(model, &long_text, NULL, 1, NULL, &result));
  CHECK(textlite_result_truncated(result, 0));
  textlite_result_free(result);

  CHECK(code_of(textlite_embed(model, &text, 1, NULL, &result)) == TEXTLITE_WRONG_TASK && result == NULL);
  const textlite_text latin1 = textlite_text_of("Zo\xEB");
  CHECK(code_of(textlite_classify(model, &latin1, NULL, 1, NULL, &result)) == TEXTLITE_BAD_INPUT);
  textlite_model_free(model);
}

static void below_the_tasks(void) {
  textlite_model* model = load(FILES "classifier.tflite");
  CHECK(same(textlite_model_task(model), "text-classification"));
  CHECK(same(textlite_model_label(model, 2), "good") && !textlite_model_label(model, 3));
  CHECK(same(textlite_model_signature(model, 0), "serving_default"));
  const textlite_tensor* input = textlite_model_input(model, 2);
  CHECK(input->type == TEXTLITE_INT32 && input->rank == 2 && input->shape[0] == 1 && input->shape[1] == -1);
  CHECK(!textlite_model_input(model, 3) && same(textlite_model_output(model, 0)->name, "probability"));

  const textlite_text text = textlite_text_of("who is it?");
  const textlite_text pair = textlite_text_of("it is a very bad movie");
  textlite_result* result = NULL;
  OK(textlite_tokenize(model, &text, &pair, 1, NULL, &result));
  CHECK(textlite_result_count(result, 0) == 13 && textlite_result_token(result, 0, 0)->sequence == -1);
  const textlite_token* token = textlite_result_token(result, 0, 9);
  CHECK(same(token->token, "very") && token->id == 83 && token->sequence == 1 && token->start == 8 &&
        token->end == 12);
  int32_t rows[3][13];
  for (size_t index = 0; index < 13; ++index) {
    rows[0][index] = textlite_result_token(result, 0, index)->type_id;
    rows[1][index] = textlite_result_token(result, 0, index)->id;
    rows[2][index] = 1;
  }
  textlite_result_free(result);

  const char* names[] = {"token_type_ids", "input_ids", "attention_mask"};
  const int32_t shape[] = {1, 13};
  textlite_tensor inputs[3];
  for (size_t index = 0; index < 3; ++index) {
    inputs[index] = (textlite_tensor){.size = sizeof(textlite_tensor),
                                      .name = names[index],
                                      .type = TEXTLITE_INT32,
                                      .rank = 2,
                                      .shape = shape,
                                      .data = rows[index],
                                      .bytes = sizeof rows[index]};
  }
  OK(textlite_run(model, inputs, 3, &result));
  const textlite_tensor* output = textlite_result_tensor(result, 0);
  CHECK(output->type == TEXTLITE_FLOAT32 && output->shape[1] == 3 && output->bytes == 12 &&
        output->scale == 0);
  CHECK(near(((const float*)output->data)[1], 0.4327958) && !textlite_result_tensor(result, 1));
  textlite_result_free(result);
  textlite_model_free(model);
}

static void embedding(void) {
  textlite_model* model = load(FILES "embedder_with_prompts.tflite");
  CHECK(textlite_model_prompt(model, 1) && !textlite_model_prompt(model, 2));
  const textlite_text text = textlite_text_of("The film was good.");
  const char* prompts[] = {NULL, "passage", "not a ", ""};
  const double second_numbers[] = {-0.3011325, -0.183343, -0.2225889, -0.4976856};
  for (size_t index = 0; index < 4; ++index) {
    const textlite_options options = {.size = sizeof options, .prompt = prompts[index]};
    textlite_result* result = NULL;
    OK(textlite_embed(model, &text, 1, &options, &result));
    CHECK(textlite_result_count(result, 0) == 8 &&
          near(textlite_result_embedding(result, 0)[1], second_numbers[index]));
    textlite_result_free(result);
  }
  textlite_model_free(model);
}

static void similarity(void) {
  textlite_model* model = load(FILES "embedder_with_prompts.tflite");
  const textlite_text text = textlite_text_of("who is it?");
  const textlite_text pair = textlite_text_of("it is a very bad movie");
  textlite_result* result = NULL;
  OK(textlite_similarity(model, &text, &pair, 1, NULL, &result));
  CHECK(textlite_result_count(result, 0) == 1 && near(textlite_result_embedding(result, 0)[0], 0.8594158));
  textlite_result_free(result);
  textlite_model_free(model);
}

static void spans(void) {
  textlite_model* model = load(FILES "tagger.tflite");
  const textlite_text text = textlite_text_of("Zoë 😀 is not in Paris");
  textlite_result* result = NULL;
  OK(textlite_tag(model, &text, 1, NULL, &result));
  CHECK(textlite_result_count(result, 0) == 4 &&
        is_span(textlite_result_span(result, 0, 1), "PER", "😀", 5, 0.5902918));
  textlite_result_free(result);
  textlite_model_free(model);

  size_t offsets[] = {9, 5};
  OK(textlite_convert_offsets(text, TEXTLITE_BYTES, TEXTLITE_UTF16, offsets, 2));
  CHECK(offsets[0] == 6 && offsets[1] == 4);
  OK(textlite_convert_offsets(text, TEXTLITE_UTF16, TEXTLITE_CODE_POINTS, offsets, 2));
  CHECK(offsets[0] == 5 && offsets[1] == 4);

  model = load(FILES "answerer.tflite");
  const textlite_text question = textlite_text_of("who is it?");
  const textlite_text context = textlite_text_of("😀 It was Zoë, in the film.");
  OK(textlite_answer(model, &question, &context, 1, NULL, &result));
  CHECK(is_span(textlite_result_span(result, 0, 0), "", "It", 5, 0.0271573));
  textlite_result_free(result);

  /* In an empty context the null span has no rival. */
  const textlite_text nothing = textlite_text_of("");
  OK(textlite_answer(model, &question, &nothing, 1, NULL, &result));
  CHECK(is_span(textlite_result_span(result, 0, 0), "", "", 0, 1));
  textlite_result_free(result);
  const textlite_options always = {.size = sizeof always, .flags = TEXTLITE_ALWAYS_ANSWER};
  OK(textlite_answer(model, &question, &nothing, 1, &always, &result));
  CHECK(is_span(textlite_result_span(result, 0, 0), "", "", 0, 0));
  textlite_result_free(result);
  textlite_model_free(model);
}

static void masks_and_choices(void) {
  textlite_model* model = load(FILES "fill_mask.tflite");
  textlite_text text = textlite_text_of("the [MASK] is good");
  textlite_result* result = NULL;
  OK(textlite_fill_mask(model, &text, 1, NULL, &result));
  CHECK(textlite_result_count(result, 0) == 5 && is_label(result, 0, 0, "v", 0.1069019));
  textlite_result_free(result);
  textlite_model_free(model);

  model = load(FILES "multiple_choice.tflite");
  text = textlite_text_of("what is good");
  const textlite_text choices[] = {{"the film", 8}, {"not this", 8}, {"a very bad movie", 16}};
  const size_t choice_count = 3;
  OK(textlite_choose(model, &text, choices, &choice_count, 1, NULL, &result));
  CHECK(is_label(result, 0, 0, "a very bad movie", 0.3366798) &&
        textlite_result_label(result, 0, 0)->index == 2);
  textlite_result_free(result);
  textlite_model_free(model);
}

static void images(void) {
  static uint8_t pixels[40 * 50 * 3];
  CHECK(read_file("tests/c_api/picture.rgb", pixels, sizeof pixels) == sizeof pixels);
  const textlite_image image = {.size = sizeof image,
                                .pixels = pixels,
                                .width = 50,
                                .height = 40,
                                .format = TEXTLITE_RGB,
                                .row_bytes = 150};
  textlite_model* model = load(FILES "image_classifier.tflite");
  textlite_result* result = NULL;
  OK(textlite_classify_images(model, &image, 1, NULL, &result));
  CHECK(is_label(result, 0, 0, "dog", 0.4111828));
  textlite_result_free(result);
  CHECK(code_of(textlite_embed_images(model, &image, 1, NULL, &result)) == TEXTLITE_WRONG_TASK);
  textlite_model_free(model);
}

static void languages(void) {
  textlite_model* model = NULL;
  OK(textlite_langid_load(&model));
  const textlite_text texts[] = {textlite_text_of("Bonjour tout le monde, comment allez-vous ?"),
                                 {"12345", 5}};
  const textlite_options options = {.size = sizeof options, .top_k = TEXTLITE_ALL, .languages = "en,fr,de"};
  textlite_result* result = NULL;
  OK(textlite_identify_language(model, texts, 2, &options, &result));
  CHECK(textlite_result_count(result, 0) == 3 && same(textlite_result_label(result, 0, 0)->label, "fr"));
  CHECK(is_label(result, 1, 0, "und", 1));
  textlite_result_free(result);
  textlite_model_free(model);
}

#ifndef WITHOUT_ANDROID_MODELS
static void android_languages(void) {
  static uint32_t buffer[1 << 12];
  const size_t size = read_file(FILES "android_languages_int8.model", buffer, sizeof buffer);
  textlite_android_model* model = NULL;
  OK(textlite_android_load_memory(buffer, size, NULL, &model));
  CHECK(same(textlite_android_model_language(model, 2), "cc") && !textlite_android_model_language(model, 3));
  const textlite_text text = textlite_text_of("naïve 東京 😀");
  textlite_result* result = NULL;
  OK(textlite_android_identify_language(model, &text, 1, NULL, &result));
  CHECK(is_label(result, 0, 0, "bb", 0.8002342) && is_label(result, 0, 1, "cc", 0.193969));
  textlite_result_free(result);

  const textlite_android_matrix* matrix = textlite_android_model_matrix(model, TEXTLITE_ANDROID_EMBEDDING, 1);
  CHECK(matrix->type == TEXTLITE_ANDROID_UINT8 && matrix->rows == 64 && matrix->columns == 10 &&
        matrix->bits == 8);
  CHECK(matrix->row_bytes == 10 && matrix->data && matrix->scales && matrix->features == 1);
  CHECK(textlite_android_model_matrix(model, TEXTLITE_ANDROID_HIDDEN_WEIGHTS, 0)->type ==
        TEXTLITE_ANDROID_BFLOAT16);
  CHECK(textlite_android_model_matrix(model, TEXTLITE_ANDROID_HIDDEN_BIAS, 0)->type ==
        TEXTLITE_ANDROID_FLOAT32);
  CHECK(textlite_android_model_matrix(model, TEXTLITE_ANDROID_SOFTMAX_WEIGHTS, 0)->rows == 12);
  CHECK(textlite_android_model_matrix(model, TEXTLITE_ANDROID_SOFTMAX_BIAS, 0)->rows == 3);

  const int32_t features[] = {2, 0, 1};
  const int32_t rows[] = {7, 3, 5};
  const float weights[] = {0.25F, 1, 0.5F};
  float logits[3];
  OK(textlite_android_logits(model, features, rows, weights, 3, logits, 3));
  CHECK(near(logits[0], -0.7249921) && near(logits[1], 2.9713531) && near(logits[2], -1.298485));
  textlite_android_model_free(model);
}

static void android_annotator(void) {
  textlite_android_model* model = NULL;
  OK(textlite_android_load(FILES "android_annotator_pruned.model", NULL, &model));
  const textlite_text text = textlite_text_of("😀 meet Ada Lovelace, in 1843");
  const textlite_android_options options = {
      .size = sizeof options, .locales = "en-GB", .time_zone = "UTC", .reference_time_ms = 1};
  textlite_result* result = NULL;
  OK(textlite_android_annotate(model, &text, 1, &options, &result));
  CHECK(is_span(textlite_result_span(result, 0, 0), "name", "Ada Lovelace", 10, 0.6252426));
  const textlite_span* year = textlite_result_span(result, 0, 1);
  CHECK(is_span(year, "year", "1843", 27, 1) && same(year->granularity, "") && year->time_count == 0);
  textlite_result_free(result);

  OK(textlite_android_select(model, text, 28, 29, NULL, &result));
  CHECK(same(textlite_result_span(result, 0, 0)->text, "1843"));
  textlite_result_free(result);
  OK(textlite_android_classify(model, text, 10, 22, NULL, &result));
  CHECK(is_span(textlite_result_span(result, 0, 0), "name", "Ada Lovelace", 10, 0.6252426));
  textlite_result_free(result);
  textlite_android_model_free(model);

  const int descriptor = open(FILES "android_annotator_pruned.model", O_RDONLY);
  const textlite_load_options no_rules = {.size = sizeof no_rules, .flags = TEXTLITE_ANDROID_NO_RULES};
  OK(textlite_android_load_descriptor(descriptor, 0, TEXTLITE_ALL, &no_rules, &model));
  close(descriptor);
  CHECK(textlite_android_model_matrix(model, TEXTLITE_ANDROID_EMBEDDING, 0)->type == TEXTLITE_ANDROID_PACKED);
  const int32_t ids[] = {1, 2, 150};
  float sum[12] = {1};
  OK(textlite_android_add_embedding(model, ids, 3, sum, 12));
  CHECK(near(sum[0], 1 - 0.0877886) && near(sum[9], 0.0492815));
  textlite_android_model_free(model);
}
#endif

int main(void) {
  constants();
  loading();
  pairs_and_long_texts();
  below_the_tasks();
  embedding();
  similarity();
  spans();
  masks_and_choices();
  images();
  languages();
#ifndef WITHOUT_ANDROID_MODELS
  android_languages();
  android_annotator();
#endif
  return 0;
}

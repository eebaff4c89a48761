/* Eight threads share one classifier, from its first call on. Every answer must have the bits that one thread
 * gets, and memory must stay flat. usage: api_threads MODEL CALLS [THREADS_OF_EACH_CALL] */
#define _POSIX_C_SOURCE 200809L /* NOLINT */

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <textlite/textlite.h>

enum { kThreads = 8, kTexts = 7, kLabels = 2, kWarmUpShare = 10 };
/* A leak of one smallest block in each of 100,000 calls is three times this. */
enum { kAllowedHeapGrowth = 1 << 20 };

static const char* const kInputs[kTexts] = {"good",   "",           "the film was bad", "Zoë 😀 in Paris",
                                            "refund", "who is it?", "not this"};

typedef struct {
  float scores[kLabels];
  int32_t indexes[kLabels];
} Answer;

static const textlite_model* shared_model;
static Answer expected[kTexts];

static void require(textlite_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", textlite_error_message(error));
  exit(1);
}

/* Classifies one or two neighbouring texts in one call. */
static void classify(const textlite_model* model, size_t first, size_t count, Answer* answers) {
  const textlite_text texts[] = {textlite_text_of(kInputs[first]),
                                 textlite_text_of(kInputs[(first + 1) % kTexts])};
  const textlite_options options = {.size = sizeof options, .top_k = kLabels};
  textlite_result* result = NULL;
  require(textlite_classify(model, texts, NULL, count, &options, &result));
  for (size_t input = 0; input < count; ++input) {
    for (size_t index = 0; index < kLabels; ++index) {
      answers[input].scores[index] = textlite_result_label(result, input, index)->score;
      answers[input].indexes[index] = textlite_result_label(result, input, index)->index;
    }
  }
  textlite_result_free(result);
}

static bool is_expected(const Answer* answer, size_t text) {
  for (size_t index = 0; index < kLabels; ++index) {
    if (answer->scores[index] != expected[text].scores[index] ||
        answer->indexes[index] != expected[text].indexes[index])
      return false;
  }
  return true;
}

typedef struct {
  pthread_t thread;
  size_t first_call;
  size_t calls;
  size_t wrong;
} Caller;

static void* make_calls(void* argument) {
  Caller* caller = argument;
  for (size_t call = caller->first_call; call < caller->first_call + caller->calls; ++call) {
    const size_t count = call % 16 == 0 ? 2 : 1;
    Answer answers[2];
    classify(shared_model, call % kTexts, count, answers);
    for (size_t input = 0; input < count; ++input)
      caller->wrong += !is_expected(&answers[input], (call + input) % kTexts);
  }
  return NULL;
}

static size_t count_wrong_answers(size_t calls) {
  Caller callers[kThreads];
  for (size_t index = 0; index < kThreads; ++index) {
    callers[index] = (Caller){.first_call = index, .calls = calls / kThreads};
    if (pthread_create(&callers[index].thread, NULL, make_calls, &callers[index]) != 0) exit(1);
  }
  size_t wrong = 0;
  for (size_t index = 0; index < kThreads; ++index) {
    pthread_join(callers[index].thread, NULL);
    wrong += callers[index].wrong;
  }
  return wrong;
}

/* Always 0 under a sanitizer, which has an allocator of its own. */
static long heap_bytes(void) {
  const struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}

static long peak_resident_kb(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const size_t calls = strtoul(arguments[2], NULL, 10);
  textlite_model* model = NULL;
  require(textlite_load(arguments[1], NULL, &model));
  for (size_t text = 0; text < kTexts; ++text) classify(model, text, 1, &expected[text]);
  textlite_model_free(model);

  const textlite_load_options options = {.size = sizeof options,
                                         .threads = count > 3 ? (int32_t)strtol(arguments[3], NULL, 10) : 1};
  require(textlite_load(arguments[1], &options, &model));
  shared_model = model;
  size_t wrong = count_wrong_answers(calls / kWarmUpShare);
  const long heap_before = heap_bytes();
  const long resident_before = peak_resident_kb();
  wrong += count_wrong_answers(calls - calls / kWarmUpShare);
  const long growth = heap_bytes() - heap_before;
  printf(
      "%zu calls, %zu wrong answers; after the first tenth the heap grew by %ld bytes, and the peak by %ld "
      "kB\n",
      calls, wrong, growth, peak_resident_kb() - resident_before);
  textlite_model_free(model);
  return wrong == 0 && growth < kAllowedHeapGrowth ? 0 : 1;
}

/* A host app keeps its signal stacks and its own tiles, whether or not it is granted AMX.
 * usage: api_amx_host never-asks|is-refused|uses-tiles MODEL. The status is 77 where there is nothing to
 * test. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): it brings sigaltstack */
#include <signal.h>
#include <string.h>
#include <textlite/textlite.h>

enum { kSkipped = 77 };

/* The size that SIGSTKSZ had for decades. */
static bool set_small_signal_stack(int flags) {
  static char memory[8192];
  const stack_t stack = {.ss_sp = memory, .ss_flags = flags, .ss_size = sizeof memory};
  return sigaltstack(&stack, NULL) == 0;
}

static bool classifies(const char* path) {
  const textlite_text text =
      textlite_text_of("the film was good and who was bad and what what is bad and where it is good");
  textlite_model* model = NULL;
  textlite_result* result = NULL;
  const bool works = textlite_load(path, NULL, &model) == NULL &&
                     textlite_classify(model, &text, NULL, 1, NULL, &result) == NULL &&
                     textlite_result_count(result, 0) > 0;
  textlite_result_free(result);
  textlite_model_free(model);
  return works;
}

static bool keeps_its_tiles(const char* path) {
  unsigned char own[64] = {1}, after[64];
  own[16] = 8; /* one tile, of three rows of eight bytes */
  own[48] = 3;
  __asm__ volatile("ldtilecfg %0" ::"m"(own));
  const bool works = classifies(path);
  __asm__ volatile("sttilecfg %0" : "=m"(after));
  return works && memcmp(own, after, sizeof own) == 0;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const char* const path = arguments[2];
  if (strcmp(arguments[1], "uses-tiles") == 0)
    return textlite_request_amx() ? !keeps_its_tiles(path) : kSkipped;
  if (!set_small_signal_stack(0)) return kSkipped;
  if (strcmp(arguments[1], "is-refused") == 0) return textlite_request_amx() || !classifies(path);
  return !(set_small_signal_stack(SS_DISABLE) && classifies(path) && set_small_signal_stack(0));
}

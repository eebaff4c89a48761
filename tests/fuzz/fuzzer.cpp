// libFuzzer's hooks. usage: fuzzer --TARGET [libFuzzer's flags] CORPUS...

#include "harness.h"
#include "mutator.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))

static textlite::fuzz::Target target;

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// libFuzzer passes over flags that start with two dashes.
EXPORTED int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::string_view flag = *count > 1 ? (*arguments)[1] : "";
  target = textlite::fuzz::target_named(flag.starts_with("--") ? flag.substr(2) : "");
  return 0;
}

EXPORTED int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  textlite::fuzz::feed(target, {data, size});
  return 0;
}

EXPORTED size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const size_t new_size = textlite::fuzz::mutate_in_form({data, max_size}, size, seed);
  return new_size > 0 ? new_size : LLVMFuzzerMutate(data, size, max_size);
}

// The C side of java/CallCost.java: prints the processor's nanoseconds for one identification of a text.
// usage: call_cost TEXT CALLS
#include <textlite/langid.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

int main(int argc, char** argv) {
  textlite_model* model = nullptr;
  if (argc != 3 || textlite_langid_load(&model) != nullptr) return 1;
  const textlite_text text = textlite_text_of(argv[1]);
  const int calls = std::atoi(argv[2]);
  std::clock_t start = 0;
  for (int call = -calls; call < calls; ++call) {  // the first half warms up
    if (call == 0) start = std::clock();
    textlite_result* result = nullptr;
    if (textlite_identify_language(model, &text, 1, nullptr, &result) != nullptr) return 1;
    textlite_result_free(result);
  }
  std::printf("%.0f\n", 1e9 * (std::clock() - start) / CLOCKS_PER_SEC / calls);
  textlite_model_free(model);
}

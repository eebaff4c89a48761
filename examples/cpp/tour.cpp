// The C++ API, a few lines at a time. It reads sst2.tflite, minilm.tflite, ner.tflite and Android's
// textclassifier.en.model from the current folder.

#include <iostream>
#include <numeric>
#include <textlite/android.hpp>
#include <textlite/langid.hpp>
#include <textlite/textlite.hpp>

namespace {

void classify() {
  const auto model = textlite::load("sst2.tflite");
  std::cout << model.classify("The film was good.")[0].label << '\n';
}

void search() {
  const auto model = textlite::load("minilm.tflite", {.threads = TEXTLITE_ALL});
  const std::vector<std::string> texts = {"The film was good.", "Zoë 😀 is not in Paris"};
  const textlite::Embedding query = model.embed("The film was good.");
  for (const textlite::Embedding& found : model.embed_many(texts)) {
    std::cout << std::inner_product(query.begin(), query.end(), found.begin(), 0.0) << '\n';
  }
}

void tag() {
  const std::string text = "Zoë 😀 is not in Paris";
  for (const textlite::Span& span : textlite::load("ner.tflite").tag(text)) {
    const auto units =
        textlite::convert_offsets(text, TEXTLITE_BYTES, TEXTLITE_UTF16, {span.start, span.end});
    std::cout << span.label << ' ' << span.text << ' ' << units[0] << ':' << units[1] << '\n';
  }
}

void run_tensors() {
  const auto model = textlite::load("sst2.tflite");
  std::vector<int32_t> ids;
  for (const textlite::Token& token : model.tokenize("The film was good.")) ids.push_back(token.id);
  const std::vector<int32_t> shape = {1, static_cast<int32_t>(ids.size())};
  const auto outputs = model.run({
      textlite::Tensor::of("input_ids", shape, ids),
      textlite::Tensor::of("attention_mask", shape, std::vector<int32_t>(ids.size(), 1)),
      textlite::Tensor::of("token_type_ids", shape, std::vector<int32_t>(ids.size(), 0)),
  });
  std::cout << outputs[0].name << ' ' << outputs[0].values<float>()[0] << '\n';
}

void identify() {
  const auto languages = textlite::langid::load();
  std::cout << languages.identify_language("Bonjour tout le monde", {.top_k = 1})[0].label << '\n';
}

void annotate() {
  const auto annotator = textlite::android::load("textclassifier.en.model");
  for (const textlite::Span& span : annotator.annotate("call Ada Lovelace at 3pm", {.time_zone = "UTC"})) {
    std::cout << span.label << ' ' << span.text << '\n';
  }
}

}  // namespace

int main() {
  try {
    classify();
    search();
    tag();
    run_tensors();
    identify();
    annotate();
  } catch (const textlite::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

// Asks a model one thing through the C API, for builds that Python cannot load. It prints a line for each
// label, span or number. usage: api_ask MODEL TOP_K [prompt=P] [text=T] [second=S] [choice=C]...
// [pixels=WIDTH,RGB_FILE]

#include <textlite/textlite.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

namespace {

/// By name. Each text ends with a NUL.
using Fields = std::map<std::string, std::vector<textlite_text>>;

void check(textlite_error* error) {
  if (error == nullptr) return;
  std::fprintf(stderr, "%s\n", textlite_error_message(error));
  std::exit(1);
}

textlite_error* ask_about_picture(const textlite_model* model, const std::string& field,
                                  const textlite_options& options, textlite_result** result) {
  std::ifstream file(field.substr(field.find(',') + 1), std::ios::binary);
  const std::vector<uint8_t> pixels(std::istreambuf_iterator<char>(file), {});
  const int32_t width = std::stoi(field);
  const textlite_image image{sizeof image, pixels.data(), width,
                             static_cast<int32_t>(pixels.size()) / 3 / width};
  return textlite_classify_images(model, &image, 1, &options, result);
}

textlite_error* ask(const textlite_model* model, Fields& fields, int32_t top_k, textlite_result** result) {
  textlite_options options{.size = sizeof options, .top_k = top_k};
  if (!fields["prompt"].empty()) options.prompt = fields["prompt"][0].data;
  if (!fields["pixels"].empty()) return ask_about_picture(model, fields["pixels"][0].data, options, result);
  const textlite_text* text = fields["text"].data();
  const textlite_text* second = fields["second"].empty() ? nullptr : fields["second"].data();
  const size_t choices = fields["choice"].size();
  const std::string task = textlite_model_task(model);
  if (task == "feature-extraction") {
    return second == nullptr ? textlite_embed(model, text, 1, &options, result)
                             : textlite_similarity(model, text, second, 1, &options, result);
  }
  if (task == "token-classification") return textlite_tag(model, text, 1, &options, result);
  if (task == "question-answering") return textlite_answer(model, text, second, 1, &options, result);
  if (task == "fill-mask") return textlite_fill_mask(model, text, 1, &options, result);
  if (choices > 0)
    return textlite_choose(model, text, fields["choice"].data(), &choices, 1, &options, result);
  return textlite_classify(model, text, second, 1, &options, result);
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  Fields fields;
  for (int index = 3; index < count; ++index) {
    const char* equals = strchr(arguments[index], '=');
    fields[std::string(arguments[index], equals - arguments[index])].push_back(textlite_text_of(equals + 1));
  }
  textlite_model* model = nullptr;
  check(textlite_load(arguments[1], nullptr, &model));
  textlite_result* result = nullptr;
  for (int run = 0; run < 2; ++run) {  // the second run packs the weights
    textlite_result_free(result);
    check(ask(model, fields, std::stoi(arguments[2]), &result));
  }
  for (size_t index = 0; index < textlite_result_count(result, 0); ++index) {
    if (const textlite_label* label = textlite_result_label(result, 0, index)) {
      std::printf("%.9g\t%s\n", label->score, label->label);
    } else if (const textlite_span* span = textlite_result_span(result, 0, index)) {
      std::printf("%.9g\t%s %zu:%zu\n", span->score, span->label, span->start, span->end);
    } else {
      std::printf("%.9g\t%zu\n", textlite_result_embedding(result, 0)[index], index);
    }
  }
  textlite_result_free(result);
  textlite_model_free(model);
}

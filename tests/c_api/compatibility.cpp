// A C++17 program that follows the released manual, on the same terms as compatibility.c.

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <textlite/langid.hpp>
#include <textlite/textlite.hpp>

#ifndef WITHOUT_ANDROID_MODELS
#include <textlite/android.hpp>
#endif

#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __LINE__)

namespace {

using Strings = std::vector<std::string>;

void check(bool holds, const char* what, int line) {
  if (holds) return;
  std::fprintf(stderr, "compatibility.cpp:%d: %s\n", line, what);
  std::exit(1);
}

std::string path_of(const std::string& name) { return "tests/compatibility/files/" + name; }

std::vector<uint8_t> read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

bool near(double found, double expected) { return std::abs(found - expected) < 0.002; }

bool is(const textlite::Label& found, const std::string& label, double score) {
  return found.label == label && near(found.score, score) && found.group == 0;
}

template <typename Action>
int32_t code_of(const Action& action) {
  try {
    action();
  } catch (const textlite::Error& error) {
    return *error.what() != '\0' ? error.code() : TEXTLITE_OK;
  }
  return TEXTLITE_OK;
}

void loading() {
  const std::string path = path_of("classifier.tflite");
  const std::vector<uint8_t> bytes = read_file(path);
  textlite::LoadOptions options;
  options.signature = "serving_default";
  options.threads = TEXTLITE_ALL;
  options.flags = TEXTLITE_BORROW;
  const int descriptor = open(path.c_str(), O_RDONLY);
  for (const textlite::Model& model :
       {textlite::load(path), textlite::load_memory(bytes.data(), bytes.size(), options),
        textlite::load_descriptor(descriptor, 0, TEXTLITE_ALL)}) {
    CHECK(is(model.classify("The film was good.")[0], "fair", 0.4562065));
    CHECK(model.task() == textlite_model_task(model.get()));
  }
  close(descriptor);
  CHECK(code_of([] { textlite::load(path_of("absent.tflite")); }) == TEXTLITE_IO);
  CHECK(textlite::version() == textlite_version());
}

void classifying() {
  const auto model = textlite::load(path_of("classifier.tflite"));
  textlite::Options options;
  options.top_k = 2;
  const Strings texts = {"Zoë 😀 is not in Paris", std::string(500, ',')};
  const std::vector<textlite::Labels> many = model.classify_many(texts, options);
  CHECK(many[0].size() == 2 && is(many[0][1], "good", 0.3074659) && many[0][1].index == 2);
  CHECK(!many[0].truncated && many[1].truncated);
  CHECK(is(model.classify_many({"The film was good.", ""})[1][0], "fair", 0.5011234));

  options.threshold = 0.4F;
  CHECK(model.classify_pair("who is it?", "it is a very bad movie", options).size() == 1);
  CHECK(is(model.classify_pair_many({"who is it?"}, {"it is a very bad movie"})[0][0], "fair", 0.4327958));
  CHECK(code_of([&] { model.classify_pair_many(texts, {"one"}); }) == TEXTLITE_BAD_INPUT);
  CHECK(code_of([&] { model.tag("a"); }) == TEXTLITE_WRONG_TASK);
}

void below_the_tasks() {
  const auto model = textlite::load(path_of("classifier.tflite"));
  CHECK(model.task() == "text-classification" && model.labels() == Strings{"bad", "fair", "good"});
  CHECK(model.signatures() == Strings{"serving_default"} && model.outputs()[0].name == "probability");
  CHECK(model.inputs().size() == 3 && model.inputs()[0].shape == std::vector<int32_t>{1, -1});

  const textlite::Token token = model.tokenize("Zoë 😀 is not in Paris")[3];
  CHECK(token.token == "##e" && token.id == 35 && token.sequence == 0 && token.start == 2 && token.end == 4);
  CHECK(model.tokenize_many({"", "a"})[0].size() == 2 && model.tokenize_pair_many({""}, {""})[0].size() == 3);

  std::vector<int32_t> ids;
  std::vector<int32_t> types;
  for (const textlite::Token& each : model.tokenize_pair("who is it?", "it is a very bad movie")) {
    ids.push_back(each.id);
    types.push_back(each.type_id);
  }
  const std::vector<textlite::Tensor> outputs =
      model.run({textlite::Tensor::of("token_type_ids", {1, 13}, types),
                 textlite::Tensor::of("input_ids", {1, 13}, ids),
                 textlite::Tensor::of("attention_mask", {1, 13}, std::vector<int32_t>(13, 1))});
  CHECK(outputs[0].type == TEXTLITE_FLOAT32 && outputs[0].bytes.size() == 12 && outputs[0].scale == 0);
  CHECK(near(outputs[0].values<float>()[1], 0.4327958));
  CHECK(code_of([&] { outputs[0].values<int32_t>(); }) == TEXTLITE_BAD_INPUT);

  const auto ngrams = textlite::load(path_of("ngrams_8_bits.tflite"));
  const textlite::Tensor input = ngrams.inputs()[0];
  const auto scores = ngrams.run({textlite::Tensor::of<std::string>(input.name, {1}, {"refund password"})});
  const textlite::Label best = ngrams.classify("refund password")[0];
  CHECK(is(best, "login", 0.5396619) &&
        near(scores[0].values<float>()[static_cast<size_t>(best.index)], 0.5396619));
}

void embedding() {
  const auto model = textlite::load(path_of("embedder_with_prompts.tflite"));
  CHECK(model.prompts().size() == 2);
  const std::vector<float> numbers = model.embed("The film was good.");
  CHECK(numbers.size() == 8 && near(numbers[1], -0.3011325));
  textlite::Options options;
  options.prompt = "passage";
  const std::vector<textlite::Embedding> many = model.embed_many({"", "The film was good."}, options);
  CHECK(near(many[1][1], -0.183343) && !many[1].truncated);
  CHECK(near(model.similarity("who is it?", "it is a very bad movie").score, 0.8594158));
  CHECK(near(model.similarity_many({"a", "b"}, {"b", "b"})[1].score, 1));
}

void spans() {
  const std::string text = "Zoë 😀 is not in Paris";
  const auto tagger = textlite::load(path_of("tagger.tflite"));
  const textlite::Span span = tagger.tag(text)[1];
  CHECK(span.label == "PER" && span.text == "😀" && span.start == 5 && span.end == 9 &&
        near(span.score, 0.5902918));
  CHECK(tagger.tag_many({"", text})[0].empty());
  CHECK(textlite::convert_offsets(text, TEXTLITE_BYTES, TEXTLITE_UTF16, {span.start, span.end}) ==
        std::vector<size_t>{4, 6});

  const auto answerer = textlite::load(path_of("answerer.tflite"));
  const textlite::Answer answer = answerer.answer("who is it?", "😀 It was Zoë, in the film.");
  CHECK(answer.text == "It" && answer.start == 5 && answer.end == 7 && near(answer.score, 0.0271573) &&
        !answer.truncated);
  CHECK(answerer.answer_many({"who"}, {""})[0].text.empty());
  textlite::Options always;
  always.always_answer = true;
  CHECK(answerer.answer("who", "").score == 1 && answerer.answer("who", "", always).score == 0);
}

void masks_choices_and_images() {
  const auto filler = textlite::load(path_of("fill_mask.tflite"));
  CHECK(is(filler.fill_mask("the [MASK] is good")[0], "v", 0.1069019));
  const textlite::Labels two_masks = filler.fill_mask_many({"[MASK] is [MASK]"})[0];
  CHECK(two_masks.size() == 10 && two_masks[4].group == 0 && two_masks[5].group == 1);

  const auto zero_shot = textlite::load(path_of("inference.tflite"));
  textlite::Options explaining;
  explaining.explain = true;
  const auto explained = zero_shot.choose("Zoë 😀 is not good", {"a film", "very bad", "Paris"}, explaining);
  CHECK(explained[0].label == "Paris" && explained.evidence.size() == 5 &&
        explained.evidence[0].text == "Zoë");
  const auto chooser = textlite::load(path_of("multiple_choice.tflite"));
  CHECK(chooser.choose("what is good", {"the film", "not this", "a very bad movie"})[0].index == 2);
  const auto chosen =
      chooser.choose_many({"a", "what is good"}, {{"b"}, {"the film", "not this", "a very bad movie"}});
  CHECK(is(chosen[0][0], "b", 1) && is(chosen[1][0], "a very bad movie", 0.3366798));

  const std::vector<uint8_t> pixels = read_file("tests/c_api/picture.rgb");
  const textlite::Image image{pixels.data(), 50, 40, TEXTLITE_RGB, 150};
  const auto viewer = textlite::load(path_of("image_classifier.tflite"));
  CHECK(is(viewer.classify_image({pixels.data(), 50, 40})[0], "dog", 0.4111828));
  CHECK(is(viewer.classify_image_many({image, image})[1][1], "bird", 0.3688737));
  CHECK(code_of([&] { viewer.embed_image(image); }) == TEXTLITE_WRONG_TASK);
  CHECK(code_of([&] { viewer.embed_image_many({image}); }) == TEXTLITE_WRONG_TASK);
}

void languages() {
  const textlite::Model model = textlite::langid::load();
  CHECK(model.identify_language("Bonjour tout le monde, comment allez-vous ?")[0].label == "fr");
  textlite::Options options;
  options.languages = "en,de";
  CHECK(model.identify_language_many({"Guten Morgen, wie geht es dir?"}, options)[0].size() == 2);
}

#ifndef WITHOUT_ANDROID_MODELS
void android_languages() {
  const std::vector<uint8_t> bytes = read_file(path_of("android_languages_int8.model"));
  const auto model = textlite::android::load_memory(bytes.data(), bytes.size());
  CHECK(model.languages() == Strings{"aa", "bb", "cc"});
  CHECK(is(model.identify_language("naïve 東京 😀")[0], "bb", 0.8002342));
  CHECK(is(model.identify_language_many({"", "a"})[1][0], "bb", 0.9991337));
  const std::vector<textlite::android::Matrix> tables = model.matrices(TEXTLITE_ANDROID_EMBEDDING);
  CHECK(tables.size() == 3 && tables[1].rows == 64);
  CHECK(near(model.logits({{{3, 1}}, {{5, 0.5F}}, {{7, 0.25F}}})[1], 2.9713531));
}

void android_annotator() {
  const std::string path = path_of("android_annotator_pruned.model");
  const textlite::android::Model model = textlite::android::load(path);
  const std::string text = "😀 meet Ada Lovelace, in 1843";
  textlite::android::DateOptions options;
  options.locales = "en-GB";
  options.time_zone = "UTC";
  options.reference_time_ms = 1;
  const textlite::Spans found = model.annotate(text, options);
  CHECK(found.size() == 2 && found[0].text == "Ada Lovelace" && found[0].start == 10 &&
        near(found[0].score, 0.6252426));
  CHECK(found[1].label == "year" && found[1].granularity.empty() && found[1].times.empty());
  CHECK(model.select(text, 28, 29).text == "1843" && model.select(text, 100, 101).end == 101);
  const std::optional<textlite::Span> name = model.classify(text, 10, 22);
  CHECK(name && name->label == "name" && !model.classify(text, 100, 101));

  textlite::LoadOptions no_rules;
  no_rules.flags = TEXTLITE_ANDROID_NO_RULES;
  const int descriptor = open(path.c_str(), O_RDONLY);
  const auto networks = textlite::android::load_descriptor(descriptor, 0, TEXTLITE_ALL, no_rules);
  close(descriptor);
  CHECK(networks.annotate_many({text})[0].size() == 1);
  std::vector<float> sum(12, 1);
  networks.add_embedding({1, 2, 150}, sum);
  CHECK(near(sum[0], 1 - 0.0877886));
}
#endif

}  // namespace

int main() try {
  loading();
  classifying();
  below_the_tasks();
  embedding();
  spans();
  masks_choices_and_images();
  languages();
#ifndef WITHOUT_ANDROID_MODELS
  android_languages();
  android_annotator();
#endif
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

#include "device/tasks/preprocessor.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/ngrams/ngram_hash.h"
#include "device/runtime/operators/custom/custom_options.h"
#include "device/tasks/feeds.h"
#include "device/tasks/masks.h"
#include "device/tasks/text_spans.h"
#include "device/tasks/token_source.h"
#include "device/tokenize/normal_forms.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {
namespace {

/// The length at which taggers are usually trained. It bounds a text that has no sentence ends.
constexpr size_t kTaggingWindow = 128;

/// An app has only MediaPipe's metadata, and knows nothing of these.
void forget_what_apps_lack(Manifest& manifest) {
  manifest.tokenizer = {};
  manifest.pad_id = 0;
  manifest.default_prompt.clear();
  manifest.pool_prompt = true;
}

std::string_view prompt_text(const Manifest& manifest, const std::optional<std::string>& asked) {
  const std::string& name = asked ? *asked : manifest.default_prompt;
  for (const Prompt& prompt : manifest.prompts) {
    if (prompt.name == name) return prompt.text;
  }
  if (!asked) return {};
  // A prompt's own text has a space or a colon, so a bare word is a misspelt name.
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (asked->empty() || !std::ranges::all_of(*asked, is_in_name)) return *asked;
  std::string names;
  for (const Prompt& prompt : manifest.prompts) names += (names.empty() ? "" : ", ") + prompt.name;
  fail(ErrorCode::BadInput,
       "the model has no prompt named '{}' (it has {}); to put that word before each text, end it with a "
       "space",
       *asked, names.empty() ? "none" : names);
}

bool has_picture_input(const Description& model) {
  if (model.inputs.size() != 1 || model.inputs[0].tensor.shape.rank() != 4) return false;
  const int channels = model.inputs[0].tensor.shape[model.manifest.image.channels_first ? 1 : 3];
  return channels == 1 || channels == Image::kChannels;
}

bool has_string_inputs(const Description& model) {
  const bool task_suits = model.task() == Task::TextClassification || model.task() == Task::FeatureExtraction;
  return task_suits && !model.inputs.empty() && model.inputs[0].tensor.type == DType::String;
}

/// NGramHash stops at `max_splits` tokens: a mark at each end, and one for each character.
size_t characters_read_by(const Graph& graph) {
  size_t fewest = SIZE_MAX;
  for (const Operator& op : graph.operators) {
    if (op.custom_name != "NGramHash") continue;
    const int64_t splits = in_context(op.custom_name, [&] {
      return operators::CustomOptions(op.custom_options)
          .integer("max_splits", ngrams::NGramHashOptions().max_splits);
    });
    fewest = std::min(fewest, static_cast<size_t>(std::clamp<int64_t>(splits, 2, INT32_MAX) - 2));
  }
  return fewest;
}

}  // namespace

struct Preprocessor::Parts {
  Description model;
  std::optional<IdInputs> inputs;
  /// Present only with `inputs`.
  std::unique_ptr<const TokenSource> tokens;
  /// For a graph that takes a string, and cuts it itself.
  size_t max_characters = SIZE_MAX;
  std::string why_only_tensors;

  void find_way_in(const ModelFile& file, bool as_mediapipe);
  Feed feed_of(std::vector<Encoding> encodings, size_t unpooled_tokens = 0) const;
  Feed feed_of_text(std::string_view prompt, const std::string& text) const;
  std::vector<Feed> feeds_of_windows(TextWindows windows) const;
  std::vector<Feed> feeds_of_choices(const Example& example) const;
  std::vector<Feed> feeds_of_texts(const Example& example) const;
};

void Preprocessor::Parts::find_way_in(const ModelFile& file, bool as_mediapipe) {
  if (model.takes_pictures()) {
    if (!has_picture_input(model))
      why_only_tensors = "the model's input is neither a grey nor an RGB picture";
    return;
  }
  if (has_string_inputs(model)) {
    max_characters = characters_read_by(file.graphs[model.graph]);
    return;
  }
  if (model.task() != Task::Unknown) inputs = IdInputs::find(model);
  if (inputs) {
    tokens = model.manifest.tokenizer.empty() ? mediapipe_token_source(file, model, *inputs)
                                              : exact_token_source(model.manifest, *inputs);
  }
  if (tokens) return;
  if (as_mediapipe) {
    fail(ErrorCode::BadInput,
         "the model has no tokenizer that MediaPipe can use; `textlite inspect` says why");
  }
  why_only_tensors = model.task() == Task::Unknown || inputs
                         ? "the model holds no tokenizer, nor any other description of its inputs (`textlite "
                           "metadata` adds one)"
                         : "the model's inputs are not just token ids, a mask and segment ids";
}

Feed Preprocessor::Parts::feed_of(std::vector<Encoding> encodings, size_t unpooled_tokens) const {
  return inputs.value().feed(model, std::move(encodings), unpooled_tokens);
}

Feed Preprocessor::Parts::feed_of_text(std::string_view prompt, const std::string& text) const {
  std::string rewritten;
  std::string_view whole = text;
  if (!prompt.empty()) whole = rewritten = std::string(prompt) + text;
  if (model.manifest.composes_text && !tokenize::is_surely_nfc(whole))
    whole = rewritten = tokenize::to_nfc(whole);
  if (!tokens) {
    Feed feed = feed_string(model, whole);
    feed.truncated = whole.size() > max_characters && utf8::count_code_points(whole) > max_characters;
    return feed;
  }

  size_t unpooled_tokens = 0;
  if (!model.manifest.pool_prompt && !prompt.empty()) {
    const Encoding alone = tokens->single(prompt);
    const Encoding special = tokens->single("");
    const bool ends_with_special = special.size() > 0 && alone.ids.back() == special.ids.back();
    unpooled_tokens = alone.size() - (ends_with_special ? 1 : 0);
  }
  return feed_of({tokens->single(whole)}, unpooled_tokens);
}

std::vector<Feed> Preprocessor::Parts::feeds_of_windows(TextWindows windows) const {
  std::vector<Feed> feeds;
  feeds.reserve(windows.encodings.size());
  for (Encoding& window : windows.encodings)
    feeds.emplace_back(feed_of({std::exchange(window, {})})).window_overlap = windows.overlap;
  return feeds;
}

std::vector<Feed> Preprocessor::Parts::feeds_of_choices(const Example& example) const {
  if (example.choices.empty())
    fail(ErrorCode::BadInput, "the model picks one of several choices, and got none");
  const size_t per_run = inputs.value().fixed_choices().value_or(example.choices.size());
  std::vector<Feed> feeds;
  for (size_t first = 0; first < example.choices.size(); first += per_run) {
    std::vector<Encoding> encodings;
    for (size_t choice = first; choice < std::min(first + per_run, example.choices.size()); ++choice) {
      encodings.push_back(tokens->pair(example.text, example.choices[choice]));
    }
    feeds.push_back(feed_of(std::move(encodings)));
  }
  return feeds;
}

std::vector<Feed> Preprocessor::Parts::feeds_of_texts(const Example& example) const {
  const std::string_view prompt = prompt_text(model.manifest, example.prompt);
  if (!example.pair) {
    std::vector<Feed> feeds;  // a list in braces would copy the text
    feeds.push_back(feed_of_text(prompt, example.text));
    return feeds;
  }
  if (model.task() == Task::FeatureExtraction) {
    return {feed_of_text(prompt, example.text), feed_of_text(prompt, *example.pair)};
  }
  return {feed_of({tokens->pair(std::string(prompt) + example.text, *example.pair)})};
}

Preprocessor::Preprocessor(const ModelFile& file, const ModelOptions& options) {
  auto parts = std::make_shared<Parts>();
  parts->model = describe(file, options.signature);
  if (options.mediapipe_tokenizer || has_string_inputs(parts->model))
    forget_what_apps_lack(parts->model.manifest);
  if (options.mediapipe_tokenizer) parts->model.manifest.composes_text = false;
  parts->find_way_in(file, options.mediapipe_tokenizer);
  parts_ = std::move(parts);
}

const Description& Preprocessor::description() const { return parts_->model; }

const Tokenizer* Preprocessor::tokenizer() const {
  return parts_->tokens ? parts_->tokens->exact() : nullptr;
}

const std::string& Preprocessor::why_only_tensors() const { return parts_->why_only_tensors; }

std::vector<Feed> Preprocessor::feeds(const Example& example) const {
  const Description& model = description();
  if (!example.tensors.empty() || model.inputs.empty()) return {feed_tensors(model, example.tensors)};
  if (!why_only_tensors().empty())
    fail(ErrorCode::BadInput, "{}, so it takes only tensors", why_only_tensors());
  if (example.pair && !model.takes_pairs()) fail(ErrorCode::BadInput, "the model takes one text, not a pair");

  if (model.takes_pictures()) return {feed_image(model, example.image)};
  switch (model.task()) {
    case Task::TokenClassification:
      return parts_->feeds_of_windows(parts_->tokens->windows(example.text, kTaggingWindow));
    case Task::MultipleChoice:
      return parts_->feeds_of_choices(example);
    case Task::FillMask:
      return {parts_->feed_of({encode_masked(*parts_->tokens, model.manifest, example.text)})};
    case Task::QuestionAnswering:
      if (!example.pair) fail(ErrorCode::BadInput, "a question needs a context to find its answer in");
      return parts_->feeds_of_windows(
          {parts_->tokens->question(trim_white_space(example.text), *example.pair)});
    default:
      return parts_->feeds_of_texts(example);
  }
}

}  // namespace textlite

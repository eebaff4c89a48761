#include "device/tasks/preprocessor.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/ngrams/ngram_hash.h"
#include "device/runtime/operators/custom/custom_options.h"
#include "device/tasks/feeds.h"
#include "device/tasks/model_tokenizer.h"
#include "device/tasks/text_spans.h"
#include "device/tokenize/tokenizer.h"
#include "device/tokenize/unicode.h"

namespace textlite {
namespace {

/// The length at which taggers are usually trained. It bounds a text that has no sentence ends.
constexpr size_t kTaggingWindow = 128;
/// The window and the overlap that SQuAD models are trained with.
constexpr size_t kAnswerWindow = 384;
constexpr size_t kWindowOverlap = 128;
/// The tokens that a model without a stated limit is given at most: BERT's number of positions.
constexpr size_t kUsualMaxLength = 512;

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

/// All of them if `count` is 0.
std::string_view first_characters(std::string_view text, size_t count) {
  if (count == 0 || text.size() <= count) return text;
  size_t end = 0;
  while (count-- > 0 && end < text.size()) utf8::next(text, end);
  return text.substr(0, end);
}

constexpr std::array<std::string_view, 2> kUsualMasks = {"[MASK]", "<mask>"};

bool has_own_mask(const Manifest& manifest, std::string_view text) {
  return !manifest.mask_token.empty() && text.find(manifest.mask_token) != std::string_view::npos;
}

std::string with_mask_respelt(std::string_view text, std::string_view usual, std::string_view own) {
  std::string result;
  for (size_t found = text.find(usual); found != std::string_view::npos; found = text.find(usual)) {
    result.append(text.substr(0, found)).append(own);
    text.remove_prefix(found + usual.size());
  }
  return result.append(text);
}

/// The Task Library's layout for a question: one window, and the rest of the context is cut off.
Encoding task_library_window(const MediaPipeTokenizer& tokenizer, std::string_view question,
                             std::string_view context, size_t length) {
  constexpr size_t kLongestQuestion = 64 + 2;
  Encoding window = tokenizer.encode_bert(question, std::min(kLongestQuestion, length / 2));
  const Encoding rest = tokenizer.encode_bert(context, length - window.size() + 1);
  for (size_t token = 1; token < rest.size(); ++token) {
    window.push_back(rest.ids[token], 1, rest.offsets[token], rest.word_ids[token],
                     token + 1 < rest.size() ? 1 : Encoding::kNone);
  }
  window.truncated |= rest.truncated;
  return window;
}

}  // namespace

struct Preprocessor::Parts {
  Description model;
  std::optional<IdInputs> inputs;
  std::optional<ModelTokenizer> found;
  /// A copy of that with the length to run at. It is empty without `inputs`.
  ModelTokenizer tokens;
  /// For a graph that takes a string, and cuts it itself.
  size_t max_characters = SIZE_MAX;
  /// For an n-gram classifier, which does less for a text than a general tokenizer would. In `tokens`.
  const CharacterTokenizer* characters = nullptr;
  std::string why_only_tensors;

  void find_way_in(const ModelFile& file, bool as_mediapipe) {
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
    if (inputs || !model.manifest.tokenizer.empty()) found = ModelTokenizer::find(file, model, as_mediapipe);
    if (inputs && found) {
      tokens = *found;
      const size_t stated = model.manifest.max_length > 0 ? model.manifest.max_length : SIZE_MAX;
      tokens.max_length =
          std::min(stated, fixed_length().value_or(stated == SIZE_MAX ? kUsualMaxLength : stated));
      if (tokens.mediapipe && !as_mediapipe && stated != SIZE_MAX &&
          model.task() == Task::TextClassification && inputs->takes_plain_ids(model)) {
        characters = tokens.mediapipe->characters();
      }
      return;
    }
    if (as_mediapipe) {
      fail(ErrorCode::BadInput,
           "the model has no tokenizer that MediaPipe can use; `textlite inspect` says why");
    }
    why_only_tensors =
        model.task() == Task::Unknown || inputs
            ? "the model holds no tokenizer, nor any other description of its inputs (`textlite "
              "metadata` adds one)"
            : "the model's inputs are not just token ids, a mask and segment ids";
  }

  Feed feed_of(std::vector<Encoding> encodings, size_t unpooled_tokens = 0) const {
    return inputs.value().feed(model, std::move(encodings), unpooled_tokens);
  }

  /// The result may lie in `rewritten`.
  std::string_view prepared(std::string_view prompt, std::string_view text, std::string& rewritten) const {
    if (!prompt.empty()) text = rewritten = std::string(prompt).append(text);
    if (model.manifest.composes_text && !tokenize::is_surely_nfc(text))
      text = rewritten = tokenize::to_nfc(text);
    return text;
  }

  /// The closing text survives any cut, since the answer is read at its end.
  Encoding encode_as_chat(std::string_view prompt, std::string_view first, std::string_view second) const {
    const std::vector<std::string>& form = model.manifest.pair_form;
    const EncodeOptions options{
        .max_length = tokens.max_length, .add_special_tokens = false, .traces_tokens = false};
    Encoding chat = exact().encode(
        fmt::format("{}{}{}{}{}{}{}", form[0], prompt, form[1], first, form[2], second, form[3]), options);
    if (!chat.truncated) return chat;
    const std::vector<int32_t> closing = exact().encode(form[3], options).ids;
    if (closing.size() <= chat.size()) std::copy(closing.rbegin(), closing.rend(), chat.ids.rbegin());
    return chat;
  }

  Feed feed_of_text(std::string_view prompt, const std::string& text) const {
    std::string rewritten;
    const std::string_view whole = prepared(prompt, text, rewritten);
    if (!inputs) {
      Feed feed = feed_string(model, whole);
      feed.truncated = whole.size() > max_characters && utf8::count_code_points(whole) > max_characters;
      return feed;
    }

    if (characters) return inputs->feed_characters(*characters, whole, tokens.max_length);

    size_t unpooled_tokens = 0;
    if (!model.manifest.pool_prompt && !prompt.empty()) {
      const Encoding alone = encode(prompt);
      const Encoding special = encode("");
      const bool ends_with_special = special.size() > 0 && alone.ids.back() == special.ids.back();
      unpooled_tokens = alone.size() - (ends_with_special ? 1 : 0);
    }
    return feed_of({encode(whole)}, unpooled_tokens);
  }

  std::optional<size_t> fixed_length() const { return inputs.value().fixed_length(); }

  const Tokenizer& exact() const {
    if (!tokens.exact)
      fail(ErrorCode::Unsupported, "MediaPipe has no such task, so its tokenizer cannot be used for it");
    return *tokens.exact;
  }

  /// Promises only ids and type ids.
  Encoding encode(std::string_view text) const {
    if (!tokens.mediapipe) {
      const std::string_view kept = first_characters(text, model.manifest.max_characters);
      Encoding encoding = tokens.encode(kept, std::nullopt, false);
      encoding.truncated |= kept.size() < text.size();
      return encoding;
    }
    if (tokens.has_single_input)
      return tokens.mediapipe->encode_single_input(text, inputs.value().stored_length());
    if (fixed_length() || model.manifest.max_length == 0)
      return tokens.mediapipe->encode_bert(text, fixed_length().value_or(kUsualMaxLength));
    // As in an app, the graph gets every token, and cuts them itself.
    Encoding encoding = tokens.mediapipe->encode_bert(text, std::nullopt);
    encoding.truncated = encoding.size() > tokens.max_length;
    return encoding;
  }

  size_t room_in(size_t length, bool pair) const {
    const size_t special = exact().special_token_count(pair);
    if (length < special + 2) {
      fail(ErrorCode::BadInput, "{} tokens leave no room for text; export with a larger --sequence-length",
           length);
    }
    return length - special;
  }

  size_t overlap_in(size_t length) const { return std::min(kWindowOverlap, room_in(length, false) / 2); }

  std::vector<Feed> feeds_of_windows(std::vector<Encoding> windows, size_t overlap = 0) const {
    std::vector<Feed> feeds;
    feeds.reserve(windows.size());
    for (Encoding& window : windows)
      feeds.emplace_back(feed_of({std::exchange(window, {})})).window_overlap = overlap;
    return feeds;
  }

  std::vector<Feed> feeds_to_tag(std::string_view text) const {
    const size_t length = std::min(kTaggingWindow, tokens.max_length);
    const size_t overlap = overlap_in(length);
    return feeds_of_windows(exact().encode_windows(text, length, overlap), overlap);
  }

  /// The windows over a context, each with the question before it. That may fill half; past that it is cut.
  std::vector<Feed> feeds_to_answer(std::string_view question, std::string_view context) const {
    size_t length = fixed_length().value_or(kAnswerWindow);
    if (tokens.mediapipe)
      return {feed_of({task_library_window(*tokens.mediapipe, question, context, length)})};
    length = std::min(length, tokens.max_length);
    const size_t room = room_in(length, true);
    const Encoding asked = exact().encode(question, {.max_length = room / 2, .add_special_tokens = false});
    if (asked.truncated) question = question.substr(0, asked.offsets.back().end);
    const size_t overlap = std::min(kWindowOverlap, (room - asked.size()) / 2);
    std::vector<Encoding> windows = exact().encode_pair_windows(question, context, length, overlap);
    for (Encoding& window : windows) window.truncated = asked.truncated;
    return feeds_of_windows(std::move(windows));
  }

  /// "[MASK]" and "<mask>" both stand for the model's own mask token. Of a text that is too long, the window
  /// around its first mask is kept.
  Encoding encode_masked(std::string text) const {
    const Manifest& manifest = model.manifest;
    if (!manifest.mask_token.empty() && !has_own_mask(manifest, text)) {
      for (const std::string_view usual : kUsualMasks)
        text = with_mask_respelt(text, usual, manifest.mask_token);
    }
    // No window reaches this far from the mask, so the rest of a giant text need not be tokenized.
    constexpr size_t kReachBytes = 1 << 18;
    const size_t mask = std::min(text.find(manifest.mask_token), text.size());
    const size_t begin = mask - std::min(mask, kReachBytes);
    const std::string_view near = std::string_view(text).substr(begin, mask - begin + kReachBytes);
    std::vector<Encoding> windows =
        exact().encode_windows(near, tokens.max_length, overlap_in(tokens.max_length));

    // Of the windows that show the first mask, the best has the most text on that mask's shorter side.
    size_t best = 0;
    size_t best_margin = 0;
    std::optional<TextSpan> first_mask;
    for (size_t index = 0; index < windows.size(); ++index) {
      const Encoding& window = windows[index];
      const std::vector<size_t> masks = mask_positions(exact(), manifest, window);
      if (masks.empty()) continue;
      if (!first_mask) first_mask = window.offsets[masks[0]];
      const size_t margin = std::min(masks[0] + 1, window.size() - masks[0]);
      if (window.offsets[masks[0]] == first_mask && margin > best_margin) {
        best = index;
        best_margin = margin;
      }
    }
    windows[best].truncated = windows.size() > 1 || near.size() < text.size();
    return std::move(windows[best]);
  }

  std::vector<Feed> feeds_of_choices(const Example& example) const {
    if (example.choices.empty()) fail(ErrorCode::BadInput, "{}", kNoChoices);
    const size_t per_run = inputs.value().fixed_choices().value_or(example.choices.size());
    std::vector<Feed> feeds;
    for (size_t first = 0; first < example.choices.size(); first += per_run) {
      std::vector<Encoding> encodings;
      for (size_t choice = first; choice < std::min(first + per_run, example.choices.size()); ++choice) {
        encodings.push_back(tokens.encode(example.text, example.choices[choice], false));
      }
      feeds.push_back(feed_of(std::move(encodings)));
    }
    return feeds;
  }

  std::vector<Feed> feeds_of_texts(const Example& example) const {
    const std::string_view prompt = prompt_text(model.manifest, example.prompt);
    if (!model.manifest.pair_form.empty())
      return {
          feed_of({encode_as_chat(prompt, example.text, example.pair ? *example.pair : std::string_view())})};
    if (!example.pair) {
      std::vector<Feed> feeds;  // a list in braces would copy the text
      feeds.push_back(feed_of_text(prompt, example.text));
      return feeds;
    }
    if (model.task() == Task::FeatureExtraction) {
      return {feed_of_text(prompt, example.text), feed_of_text(prompt, *example.pair)};
    }
    const std::string first = std::string(prompt) + example.text;
    if (!example.spares_pair) return {feed_of({tokens.encode(first, *example.pair, false)})};
    const EncodeOptions options{
        .max_length = tokens.max_length, .traces_tokens = false, .spares_second = true};
    return {feed_of({exact().encode_pair(first, *example.pair, options)})};
  }
};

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
  return parts_->tokens.exact ? &*parts_->tokens.exact : nullptr;
}

const std::optional<ModelTokenizer>& Preprocessor::model_tokenizer() const { return parts_->found; }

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
      return parts_->feeds_to_tag(example.text);
    case Task::MultipleChoice:
      return parts_->feeds_of_choices(example);
    case Task::FillMask:
      return {parts_->feed_of({parts_->encode_masked(example.text)})};
    case Task::QuestionAnswering:
      if (!example.pair) fail(ErrorCode::BadInput, "a question needs a context to find its answer in");
      return parts_->feeds_to_answer(trim_white_space(example.text), *example.pair);
    default:
      return parts_->feeds_of_texts(example);
  }
}

Encoding Preprocessor::encode(std::string_view text, const std::optional<std::string>& prompt) const {
  std::string rewritten;
  return parts_->encode(parts_->prepared(prompt_text(description().manifest, prompt), text, rewritten));
}

bool has_mask(const Manifest& manifest, std::string_view text) {
  const auto occurs = [&](std::string_view mask) { return text.find(mask) != std::string_view::npos; };
  return has_own_mask(manifest, text) || std::ranges::any_of(kUsualMasks, occurs);
}

std::vector<size_t> mask_positions(const Tokenizer& tokenizer, const Manifest& manifest,
                                   const Encoding& encoding) {
  const int32_t mask = tokenizer.find(manifest.mask_token).value_or(tokenizer.special_ids().mask);
  std::vector<size_t> positions;
  for (size_t position = 0; position < encoding.size(); ++position) {
    if (encoding.ids[position] == mask) positions.push_back(position);
  }
  return positions;
}

}  // namespace textlite

#include "device/tasks/token_source.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "device/tokenize/tokenizer.h"

namespace textlite {
namespace {

// The window and the overlap that SQuAD models are trained with.
constexpr size_t kAnswerWindow = 384;
constexpr size_t kWindowOverlap = 128;

class HuggingFaceTokens final : public TokenSource {
 public:
  HuggingFaceTokens(const Manifest& manifest, const IdInputs& inputs) : tokenizer_(manifest.tokenizer) {
    const size_t stated = manifest.max_length > 0 ? manifest.max_length : SIZE_MAX;
    max_length_ = std::min(stated, inputs.fixed_length().value_or(SIZE_MAX));
    answer_window_ = std::min(max_length_, inputs.fixed_length().value_or(kAnswerWindow));
    if (max_length_ == SIZE_MAX) max_length_ = kUsualMaxLength;
  }

  Encoding single(std::string_view text) const override {
    return tokenizer_.encode(text, {.max_length = max_length_, .traces_tokens = false});
  }

  Encoding pair(std::string_view first, std::string_view second) const override {
    return tokenizer_.encode_pair(first, second, {.max_length = max_length_, .traces_tokens = false});
  }

  /// A question may fill half of a window; past that it is cut.
  std::vector<Encoding> question(std::string_view question, std::string_view context) const override {
    const size_t room = room_in(answer_window_, true);
    const Encoding asked = tokenizer_.encode(question, {.max_length = room / 2, .add_special_tokens = false});
    if (asked.truncated) question = question.substr(0, asked.offsets.back().end);
    const size_t overlap = std::min(kWindowOverlap, (room - asked.size()) / 2);
    std::vector<Encoding> windows =
        tokenizer_.encode_pair_windows(question, context, answer_window_, overlap);
    for (Encoding& window : windows) window.truncated = asked.truncated;
    return windows;
  }

  TextWindows windows(std::string_view text, size_t longest) const override {
    const size_t length = std::min(longest, max_length_);
    const size_t overlap = std::min(kWindowOverlap, room_in(length, false) / 2);
    return {tokenizer_.encode_windows(text, length, overlap), overlap};
  }

  const Tokenizer* exact() const override { return &tokenizer_; }

 private:
  size_t room_in(size_t length, bool pair) const {
    const size_t special = tokenizer_.special_token_count(pair);
    if (length < special + 2) {
      fail(ErrorCode::BadInput, "{} tokens leave no room for text; export with a larger --sequence-length",
           length);
    }
    return length - special;
  }

  Tokenizer tokenizer_;
  size_t max_length_;
  size_t answer_window_;
};

class MediaPipeTokens final : public TokenSource {
 public:
  MediaPipeTokens(MediaPipeTokenizer tokenizer, const Manifest& manifest, const IdInputs& inputs)
      : tokenizer_(std::move(tokenizer)), inputs_(inputs), graph_limit_(manifest.max_length) {}

  Encoding single(std::string_view text) const override {
    if (!inputs_.has_mask()) return tokenizer_.encode_single_input(text, inputs_.stored_length());
    if (inputs_.fixed_length() || graph_limit_ == 0) {
      return tokenizer_.encode_bert(text, inputs_.fixed_length().value_or(kUsualMaxLength));
    }
    // As in an app, the graph gets every token, and cuts them itself.
    Encoding encoding = tokenizer_.encode_bert(text, std::nullopt);
    encoding.truncated = encoding.size() > graph_limit_;
    return encoding;
  }

  Encoding pair(std::string_view /*first*/, std::string_view /*second*/) const override {
    fail(ErrorCode::Unsupported, "MediaPipe's tokenizer takes one text, not a pair");
  }

  /// The Task Library's layout: one window, and the rest of the context is cut off.
  std::vector<Encoding> question(std::string_view question, std::string_view context) const override {
    constexpr size_t kLongestQuestion = 64 + 2;
    const size_t length = inputs_.fixed_length().value_or(kAnswerWindow);
    Encoding window = tokenizer_.encode_bert(question, std::min(kLongestQuestion, length / 2));
    const Encoding rest = tokenizer_.encode_bert(context, length - window.size() + 1);
    for (size_t token = 1; token < rest.size(); ++token) {
      window.push_back(rest.ids[token], 1, rest.offsets[token], rest.word_ids[token],
                       token + 1 < rest.size() ? 1 : Encoding::kNone);
    }
    window.truncated |= rest.truncated;
    return {std::move(window)};
  }

  TextWindows windows(std::string_view /*text*/, size_t /*longest*/) const override {
    fail(ErrorCode::Unsupported, "MediaPipe has no such task, so its tokenizer cannot be used for it");
  }

  const Tokenizer* exact() const override { return nullptr; }

 private:
  MediaPipeTokenizer tokenizer_;
  IdInputs inputs_;
  size_t graph_limit_;
};

}  // namespace

MediaPipeTokenizer packed_tokenizer(const ModelFile& file, const metadata::ProcessUnit& unit) {
  const Bytes contents = metadata::tokenizer_file(file, unit);
  if (unit.kind == metadata::UnitKind::BertTokenizer) return MediaPipeTokenizer::wordpiece(contents);
  if (unit.kind == metadata::UnitKind::RegexTokenizer)
    return MediaPipeTokenizer::regex(unit.delimiter_pattern, contents);
  return MediaPipeTokenizer::sentencepiece(contents);
}

std::unique_ptr<const TokenSource> exact_token_source(const Manifest& manifest, const IdInputs& inputs) {
  return std::make_unique<HuggingFaceTokens>(manifest, inputs);
}

std::unique_ptr<const TokenSource> mediapipe_token_source(const ModelFile& file, const Description& model,
                                                          const IdInputs& inputs) {
  const metadata::ProcessUnit* unit = model.app_metadata ? find_tokenizer(*model.app_metadata) : nullptr;
  if (unit == nullptr) return nullptr;
  return std::make_unique<MediaPipeTokens>(packed_tokenizer(file, *unit), model.manifest, inputs);
}

}  // namespace textlite

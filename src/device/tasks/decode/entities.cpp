// Token classification. A word takes the tag of its first token, since that is the one that models are
// trained on.

#include <utf8proc.h>

#include <algorithm>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tasks/decode/decoder.h"
#include "device/tasks/tags.h"
#include "device/tasks/text_spans.h"
#include "device/tokenize/tokenizer.h"
#include "device/tokenize/unicode.h"

namespace textlite {
namespace {

/// Punctuation, and the scripts that are written without spaces: Thai to Myanmar, Khmer, kana and ideographs.
bool stands_apart(char32_t code) {
  const auto category = utf8proc_category(code);
  return (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO) ||
         (code >= 0x0E00 && code <= 0x109F) || (code >= 0x1780 && code <= 0x17FF) ||
         (code >= 0x3040 && code <= 0x9FFF) || (code >= 0x20000 && code <= 0x3FFFF);
}

char32_t first_character(std::string_view text, TextSpan span) {
  size_t position = span.begin;
  return utf8::next(text, position);
}

char32_t last_character(std::string_view text, TextSpan span) {
  size_t position = span.end;
  return tokenize::previous(text, position);
}

/// Tokenizers that split only at spaces would make one word of "Paris,", of two lines, and of a whole Chinese
/// sentence.
bool is_word_boundary(std::string_view text, TextSpan word, TextSpan next) {
  const std::string_view gap = text_in(text, {word.end, next.begin});
  if (!gap.empty() && trim_white_space(gap).empty()) return true;
  if (word.begin == word.end || next.begin == next.end) return false;
  return stands_apart(last_character(text, word)) || stands_apart(first_character(text, next));
}

/// Whether a mark between two words of one type makes one name of them. Models were trained on "O'Brien" and
/// "Jean-Luc" as single words, so they often tag the mark as outside, and the rest as a new beginning.
bool joins_name(std::string_view mark, std::string_view type_of_mark, std::string_view type) {
  if (mark == "'" || mark == "\u2019") return true;
  const bool is_hyphen = mark == "-" || mark == "\u2010" || mark == "\u2011";
  if (type_of_mark == type) return is_hyphen || mark == "." || mark == "&";
  const std::string folded = utf8::fold_case(type);
  return is_hyphen && folded != "loc" && folded != "location" && folded != "gpe";  // "Paris-Berlin" is two
}

/// The positions of the text's own tokens, without the template's.
std::vector<size_t> text_positions(const Encoding& window) {
  std::vector<size_t> positions;
  for (size_t position = 0; position < window.size(); ++position) {
    if (window.sequence_ids[position] != Encoding::kNone) positions.push_back(position);
  }
  return positions;
}

class EntityDecoder final : public Decoder {
 public:
  using Decoder::Decoder;

  /// Neighbouring windows share some tokens. Each window speaks for the half of them that is nearer its
  /// middle.
  void add(const Feed& feed, TensorViews outputs) override {
    const Encoding& window = feed.encodings[0];
    const std::vector<size_t> positions = text_positions(window);
    const size_t overlap = std::min(feed.window_overlap, positions.size());
    const size_t first = &feed == &request_.feeds.front() ? 0 : overlap / 2;
    const size_t end = positions.size() - (&feed == &request_.feeds.back() ? 0 : overlap - overlap / 2);
    for (size_t index = first; index < end; ++index) add_token(window, positions[index], outputs);
  }

  Prediction finish() override {
    const std::vector<EntityTag> known = parse_tags(model_.labels());
    std::vector<EntityTag> tags;
    tags.reserve(words_.size());
    for (const TaggedToken& word : words_) tags.push_back(known[word.label]);
    for (size_t word = 1; word < words_.size(); ++word) {
      if (count_line_breaks(gap_before(word)) > 0) tags[word].begins = true;
      if (word + 1 < words_.size()) join_name_at(word, tags);
    }

    for (const TagGroup& group : group_tags(tags)) {
      double total = 0;
      for (size_t word = group.first; word < group.end; ++word) total += words_[word].score;
      const auto score = static_cast<float>(total / (group.end - group.first));
      const TextSpan span =
          trim_span(request_.example.text, {words_[group.first].span.begin, words_[group.end - 1].span.end});
      if (span.begin < span.end && score >= request_.options.threshold.value_or(0)) {
        prediction_.entities.push_back({std::string(group.type), span, score});
      }
    }
    return Decoder::finish();
  }

 private:
  std::string_view gap_before(size_t word) const {
    const uint32_t end = words_[word].span.begin;
    return text_in(request_.example.text, {std::min(words_[word - 1].span.end, end), end});
  }

  void join_name_at(size_t mark, std::vector<EntityTag>& tags) {
    const std::string_view text = request_.example.text;
    const std::string_view type = tags[mark - 1].type;
    const TextSpan before = words_[mark - 1].span;
    const TextSpan after = words_[mark + 1].span;
    if (type.empty() || type != tags[mark + 1].type || before.begin == before.end || after.begin == after.end)
      return;
    if (stands_apart(last_character(text, before)) || stands_apart(first_character(text, after))) return;
    const bool follows_initial = before.end - before.begin == 1 && text.substr(before.end).starts_with('.');
    if (follows_initial && tags[mark].type == type) tags[mark - 1].ends = tags[mark].begins = false;
    const std::string_view between = text_in(text, {before.end, after.begin});
    if (!(follows_initial && between == ".") && !joins_name(between, tags[mark].type, type)) return;
    if (tags[mark].type != type) words_[mark].score = (words_[mark - 1].score + words_[mark + 1].score) / 2;
    tags[mark] = {type};
    tags[mark - 1].ends = tags[mark + 1].begins = false;
  }

  void add_token(const Encoding& window, size_t position, TensorViews outputs) {
    std::vector<float> scores = token_values(outputs, position);
    if (scores.size() != model_.labels().size()) {
      fail(ErrorCode::Damaged, "the model gives {} scores for a token but has {} labels", scores.size(),
           model_.labels().size());
    }
    apply_softmax(scores);
    const auto best = std::max_element(scores.begin(), scores.end());
    TaggedToken token{window.offsets[position], static_cast<int32_t>(best - scores.begin()), *best};
    prediction_.tokens.push_back(token);

    const std::string& text = request_.example.text;
    token.span = trim_span(text, token.span);
    if (words_.empty() || !continues_word(window, position, token.span)) {
      words_.push_back(token);
    } else {
      words_.back().span.end = std::max(words_.back().span.end, token.span.end);
    }
  }

  bool continues_word(const Encoding& window, size_t position, TextSpan span) const {
    const TextSpan word = words_.back().span;
    if (span.begin < word.end) return true;  // a character that is cut into several tokens
    return request_.preprocessor.tokenizer()->continues_word(window, position, request_.example.text) &&
           !is_word_boundary(request_.example.text, word, span);
  }

  std::vector<TaggedToken> words_;
};

}  // namespace

std::unique_ptr<Decoder> make_entity_decoder(const DecodeRequest& request) {
  return std::make_unique<EntityDecoder>(request);
}

}  // namespace textlite

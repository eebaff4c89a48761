#include "device/langid/language_identifier.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/ngrams/ngram_hash.h"
#include "device/tokenize/unicode.h"

namespace textlite::langid {
namespace {

bool is_ascii_graphic(char c) { return c > ' ' && c < 0x7F; }
bool is_ascii_letter(char c) { return static_cast<uint8_t>((c | 0x20) - 'a') < 26; }

bool is_address(std::string_view word) {
  const size_t mark = word.find_first_of(".:@");
  if (mark >= word.size() - 1) return false;
  const std::string folded = utf8::fold_case(word);
  if (folded.find("://") != std::string::npos || folded.find("www.") != std::string::npos) return true;
  if (const size_t at = folded.find('@'); at != std::string::npos) {
    return at == 0 || folded.find('.', at) < folded.size() - 1;  // but not Spanish "amig@s"
  }
  for (size_t dot = folded.find('.', 1); dot != std::string::npos; dot = folded.find('.', dot + 1)) {
    const size_t end =
        std::find_if_not(folded.begin() + static_cast<ptrdiff_t>(dot) + 1, folded.end(), is_ascii_letter) -
        folded.begin();
    const std::string_view domain = std::string_view(folded).substr(dot + 1, end - dot - 1);
    if (domain == "com" || domain == "org" || domain == "net" || (domain.size() >= 2 && folded[end] == '/'))
      return true;
  }
  return false;
}

/// A key, a hash or a serial number: letters and digits take turns again and again.
bool is_code(std::string_view word) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  int turns = 0;
  for (size_t i = 1; i < word.size(); ++i) {
    turns += (is_digit(word[i - 1]) && is_ascii_letter(word[i])) ||
             (is_ascii_letter(word[i - 1]) && is_digit(word[i]));
  }
  return turns >= 4;
}

/// Accents and Korean syllables typed in parts, as macOS stores file names.
bool composes(char32_t character) {
  return (character >= 0x300 && character < 0x370) || (character >= 0x1160 && character < 0x1200) ||
         character == 0x3099 || character == 0x309A;
}

/// The text in composed form, without its URLs, mail addresses, @names and codes. Empty if no letter is left.
void extract_prose(std::string_view text, std::string& prose) {
  prose.clear();
  bool has_letter = false;
  bool needs_composing = false;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    if (!is_ascii_graphic(text[at])) {
      const char32_t character = utf8::next(text, at);
      has_letter = has_letter || (character >= 0x80 && ngrams::ngram_lower_letter(character) != 0);
      needs_composing |= composes(character);
      continue;
    }
    // An address ends where ASCII does, since Chinese puts no space after one.
    const size_t start = at;
    bool has_mark = false;
    for (; at < text.size() && is_ascii_graphic(text[at]); ++at)
      has_mark |= text[at] == '.' || text[at] == ':' || text[at] == '@';
    const std::string_view word = text.substr(start, at - start);
    if ((has_mark && is_address(word)) || is_code(word)) {
      prose.append(text.substr(copied, start - copied));
      copied = at += text.substr(at).starts_with(' ');
    } else {
      has_letter = has_letter || std::ranges::any_of(word, is_ascii_letter);
    }
  }
  prose.append(text.substr(copied));
  if (!has_letter) prose.clear();
  while (prose.ends_with(' ')) prose.pop_back();
  if (needs_composing) prose = tokenize::to_nfc(prose);
}

int32_t find_language(const std::vector<std::string>& labels, const std::string& language) {
  const auto found = std::ranges::find(labels, utf8::fold_case(language), utf8::fold_case);
  if (found != labels.end()) return static_cast<int32_t>(found - labels.begin());
  std::string known;
  for (const std::string& label : labels) known.append(" ").append(label);
  fail(ErrorCode::BadInput, "the model has no language '{}'; choose from:{}", language, known);
}

}  // namespace

LanguageIdentifier::LanguageIdentifier(Model model, const std::vector<std::string>& languages)
    : session_(std::move(model)), is_restricted_(!languages.empty()) {
  if (session_.model().task() != Task::TextClassification) {
    fail(ErrorCode::BadInput, "the model's task is {}, not identifying languages; textlite run may take it",
         name_of(session_.model().task()));
  }
  const std::vector<std::string>& labels = session_.model().description().heads[0].labels;
  std::vector<bool> allowed(labels.size(), !is_restricted_);
  for (const std::string& language : languages) allowed[find_language(labels, language)] = true;
  for (int32_t label = 0; label < labels.size(); ++label) {
    if (labels[label] == kUndetermined || labels[label] == "unknown") {  // the second is MediaPipe's
      undetermined_ = label;
    } else if (allowed[label]) {
      candidates_.push_back(label);
    }
  }
}

Prediction LanguageIdentifier::rank(std::string_view text, size_t top_k) {
  const auto undetermined = [&](float score) {
    return ScoredLabel{undetermined_, std::string(kUndetermined), score};
  };
  extract_prose(text, example_.text);
  if (example_.text.empty()) return {.labels = {undetermined(1)}};

  const Head& head = session_.model().description().heads[0];
  const Prediction prediction = session_.predict(example_, {.top_k = 1});
  const std::vector<float>& scores = prediction.scores;
  const bool is_noise = !prediction.labels.empty() && prediction.labels[0].index == undetermined_;
  float total = 1;
  if (is_restricted_ && !is_noise) {
    total = 0;
    for (const int32_t label : candidates_) total += scores[label];
  }
  if (!(total > 0) || candidates_.empty())
    return {.labels = {undetermined(1)}, .truncated = prediction.truncated};

  const size_t count = std::min(top_k > 0 ? top_k : SIZE_MAX, candidates_.size());
  std::ranges::partial_sort(
      candidates_, candidates_.begin() + static_cast<ptrdiff_t>(count), [&](int32_t left, int32_t right) {
        return scores[left] > scores[right] || (scores[left] == scores[right] && left < right);
      });
  const float best = scores[candidates_[0]] / total;
  std::vector<ScoredLabel> ranking;
  ranking.reserve(count + 1);
  if (is_noise || best < head.threshold.value_or(0))
    ranking.push_back(undetermined(is_noise ? scores[undetermined_] : 1 - best));
  for (size_t i = 0; i < count && (top_k == 0 || ranking.size() < top_k); ++i) {
    ranking.push_back({candidates_[i], head.labels[candidates_[i]], scores[candidates_[i]] / total});
  }
  return {.labels = std::move(ranking), .truncated = prediction.truncated};
}

}  // namespace textlite::langid

#include "device/langid/language_identifier.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/langid/segmentation.h"
#include "device/tasks/text_spans.h"

namespace textlite::langid {
namespace {

/// The log odds against a language that the caller did not list. A word seldom overcomes them; a sentence
/// does.
constexpr float kUnlistedCost = 4.0F;
/// In spans, a word in another script is more reason to change than in a text's one answer.
constexpr float kForeignCostInSpans = 3.0F;
/// A word's least evidence in spans, for a model that has none of its own.
constexpr float kLeastWordScore = 1e-3F;

int32_t find_language(const std::vector<std::string>& labels, const std::string& language) {
  const auto found = std::ranges::find(labels, utf8::fold_case(language), utf8::fold_case);
  if (found != labels.end()) return static_cast<int32_t>(found - labels.begin());
  std::string known;
  for (const std::string& label : labels) known.append(" ").append(label);
  fail(ErrorCode::BadInput, "the model has no language '{}'; choose from:{}", language, known);
}

/// Joins the span to the last one if both have one language.
void add_span(Entity span, std::vector<Entity>& spans) {
  if (spans.empty() || spans.back().label != span.label) return spans.push_back(std::move(span));
  Entity& last = spans.back();
  const auto share =
      static_cast<float>(span.span.end - last.span.end) / static_cast<float>(span.span.end - last.span.begin);
  last.score += share * (span.score - last.score);
  last.span.end = span.span.end;
}

}  // namespace

LanguageIdentifier::LanguageIdentifier(Model model, const std::vector<std::string>& languages)
    : session_(std::move(model)) {
  const Description& description = session_.model().description();
  if (description.task() != Task::TextClassification) {
    fail(ErrorCode::BadInput, "the model's task is {}, not identifying languages; textlite run may take it",
         name_of(description.task()));
  }
  const std::vector<std::string>& labels = head().labels;
  std::vector<bool> allowed(labels.size(), languages.empty());
  for (const std::string& language : languages) allowed[find_language(labels, language)] = true;
  priors_.resize(labels.size());
  for (int32_t label = 0; label < labels.size(); ++label) {
    if (labels[label] == kUndetermined || labels[label] == "unknown") {  // the second is MediaPipe's
      undetermined_ = label;
    } else {
      (allowed[label] ? candidates_ : others_).push_back(label);
      if (!allowed[label]) priors_[label] = -kUnlistedCost;
    }
  }

  auto tables = find_word_tables(session_.model().file().graphs[description.graph], labels.size());
  if (!tables) return;
  const WordModel& words = word_model_.emplace(std::move(*tables));
  priors_.assign(words.priors().begin(), words.priors().end());
  // Whoever lists languages expects each of them, however small it is.
  for (size_t i = 0; i < priors_.size() && !languages.empty(); ++i) {
    const int32_t label = words.class_labels()[i];
    if (label != undetermined_) priors_[i] = allowed[label] ? 0 : priors_[i] - kUnlistedCost;
  }
}

void LanguageIdentifier::score_words(std::span<const Word> words) {
  WordModel& model = word_model_.value();
  scores_.resize(head().labels.size());
  model.add_up(words_, words, tally_);
  model.score(tally_, priors_, scores_);
}

bool LanguageIdentifier::score_by_graph(std::string_view text, TextSpan part,
                                        std::span<const TextSpan> clutter) {
  std::string& prose = example_.text;
  prose.clear();
  const auto first = std::ranges::upper_bound(clutter, part.begin, {}, &TextSpan::end);
  for (auto each = first; each != clutter.end() && each->begin < part.end; ++each) {
    if (each->begin > part.begin) prose.append(text_in(text, {part.begin, each->begin}));
    if (!prose.empty() && !prose.ends_with(' ')) prose += ' ';
    part.begin = each->end + (text.substr(each->end).starts_with(' ') ? 1 : 0);
  }
  if (part.begin < part.end) prose.append(text_in(text, part));
  while (prose.ends_with(' ')) prose.pop_back();
  if (!tokenize::is_surely_nfc(prose)) prose = tokenize::to_nfc(prose);

  Prediction prediction = session_.predict(example_, {.top_k = 1});
  scores_ = std::move(prediction.scores);
  scores_.resize(head().labels.size());
  if (others_.empty()) return prediction.truncated;
  float total = 0;
  for (size_t label = 0; label < scores_.size(); ++label) total += scores_[label] *= std::exp(priors_[label]);
  for (float& score : scores_) score /= total;
  return prediction.truncated;
}

std::vector<ScoredLabel> LanguageIdentifier::best_labels(size_t top_k) {
  const auto undetermined = [&](float score) {
    return ScoredLabel{undetermined_, std::string(kUndetermined), score};
  };
  if (candidates_.empty() || !std::ranges::all_of(scores_, [](float score) { return std::isfinite(score); }))
    return {undetermined(1)};
  const size_t count = std::min(top_k > 0 ? top_k : SIZE_MAX, candidates_.size());
  std::ranges::partial_sort(
      candidates_, candidates_.begin() + static_cast<ptrdiff_t>(count), [&](int32_t left, int32_t right) {
        return scores_[left] > scores_[right] || (scores_[left] == scores_[right] && left < right);
      });
  const float best = scores_[candidates_[0]];
  float none = undetermined_ >= 0 ? scores_[undetermined_] : 0;
  for (const int32_t label : others_) none += scores_[label];

  std::vector<ScoredLabel> ranking;
  ranking.reserve(count + 1);
  if (none > best || best < head().threshold.value_or(0))
    ranking.push_back(undetermined(none > best ? std::min(none, 1.0F) : 1 - best));
  for (size_t i = 0; i < count && (top_k == 0 || ranking.size() < top_k); ++i)
    ranking.push_back({candidates_[i], head().labels[candidates_[i]], scores_[candidates_[i]]});
  return ranking;
}

Prediction LanguageIdentifier::rank_words_read(std::string_view text, size_t top_k) {
  Prediction prediction{.truncated = words_.is_cut};
  if (words_.list.empty()) {
    prediction.labels = {{undetermined_, std::string(kUndetermined), 1}};
    return prediction;
  }
  if (word_model_) {
    score_words(words_.list);
  } else {
    prediction.truncated = score_by_graph(text, {0, static_cast<uint32_t>(text.size())}, words_.clutter);
  }
  prediction.labels = best_labels(top_k);
  return prediction;
}

Prediction LanguageIdentifier::rank(std::string_view text, size_t top_k) {
  words_.read(text, word_model_ ? kMostCharacters : SIZE_MAX);
  return rank_words_read(text, top_k);
}

Prediction LanguageIdentifier::rank_with_spans(std::string_view text, size_t top_k) {
  words_.read(text);
  Prediction prediction = rank_words_read(text, top_k);
  if (words_.list.empty()) return prediction;
  const auto weigh = [&](const Word& word, std::span<float> logs) {
    if (word_model_) return word_model_->weigh(words_, word, kForeignCostInSpans, logs);
    score_by_graph(text, word.span, {});
    for (size_t label = 0; label < logs.size(); ++label)
      logs[label] = std::log(scores_[label] + kLeastWordScore);
  };
  for (const WordRun& segment : split_by_language(text, words_, priors_, weigh)) {
    if (word_model_) {
      score_words(segment.words);
    } else {
      score_by_graph(text, segment.span, words_.clutter);
    }
    ScoredLabel best = std::move(best_labels(1)[0]);
    add_span({std::move(best.label), segment.span, best.score}, prediction.entities);
  }
  return prediction;
}

}  // namespace textlite::langid

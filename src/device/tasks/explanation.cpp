// Explaining an answer by occlusion: each word is left out in turn, and the model is asked again. That needs
// no gradients, and so works for any classifier.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "device/base/columns.h"
#include "device/base/utf8.h"
#include "device/tasks/session.h"
#include "device/tasks/text_spans.h"

namespace textlite {
namespace {

/// A longer text is first narrowed down, by leaving out whole stretches and keeping those that matter most.
constexpr size_t kMostWordsTried = 128;
constexpr size_t kStretchesTried = 64;
constexpr size_t kStretchesKept = 8;

enum class WordKind { Space, Letters, Ideograph, Punctuation, Symbols };

WordKind word_kind_of(char32_t c) {
  using tokenize::CharClass;
  if (is_white_space(c) || c < ' ') return WordKind::Space;
  if (tokenize::is_ideograph(c)) return WordKind::Ideograph;
  if (tokenize::is_in(CharClass::Word, c)) return WordKind::Letters;
  return tokenize::is_in(CharClass::BertPunctuation, c) ? WordKind::Punctuation : WordKind::Symbols;
}

/// Runs of letters and digits, of punctuation, or of symbols such as emoji; and single ideographs.
std::vector<TextSpan> words_to_try(std::string_view text) {
  constexpr char32_t kJoiner = 0x200D;
  std::vector<TextSpan> words;
  WordKind current = WordKind::Space;
  for (size_t position = 0; position < text.size();) {
    const auto begin = static_cast<uint32_t>(position);
    const char32_t c = utf8::next(text, position);
    size_t ahead = position;
    const bool is_inner_apostrophe = (c == '\'' || c == U'\u2019') && current == WordKind::Letters &&
                                     ahead < text.size() && word_kind_of(utf8::next(text, ahead)) == current;
    const bool attaches =
        is_inner_apostrophe || c == kJoiner || tokenize::is_in(tokenize::CharClass::Mark, c);
    const WordKind kind = word_kind_of(c);
    if (current != WordKind::Space && (attaches || (kind == current && kind != WordKind::Ideograph))) {
      words.back().end = static_cast<uint32_t>(position);
      continue;
    }
    current = kind;
    if (kind != WordKind::Space) words.push_back({begin, static_cast<uint32_t>(position)});
  }
  return words;
}

/// It leaves no double space, and joins no two words.
std::string text_without(std::string_view text, TextSpan span) {
  std::string_view before = text.substr(0, span.begin);
  std::string_view after = text.substr(span.end);
  // The words of later columns must stay in theirs.
  if (const auto separators = std::ranges::count(text_in(text, span), kColumnSeparator); separators > 0)
    return std::string(before).append(separators, kColumnSeparator).append(after);
  if (after.starts_with(' ') && (before.empty() || before.ends_with(' '))) {
    after.remove_prefix(1);
  } else if (after.empty() && before.ends_with(' ')) {
    before.remove_suffix(1);
  }
  size_t left = before.size();
  size_t right = 0;
  const bool would_join = !before.empty() && !after.empty() &&
                          word_kind_of(tokenize::previous(before, left)) == WordKind::Letters &&
                          word_kind_of(utf8::next(after, right)) == WordKind::Letters;
  return std::string(before).append(would_join ? " " : "").append(after);
}

/// How a model's scores say that it prefers one label.
class Preference {
 public:
  Preference(const Description& model, const Example& example, const PredictOptions& options,
             const std::vector<float>& scores)
      : label_(std::ranges::max_element(scores) - scores.begin()) {
    const auto is_probability = [](float score) { return score >= 0 && score <= 1; };
    const bool gives_any_number =
        model.task() == Task::FeatureExtraction ||
        (model.is_regression() && model.manifest.score_function == ScoreFunction::Identity);
    has_probabilities_ = !gives_any_number && std::ranges::all_of(scores, is_probability);
    const bool scores_each_choice = !example.choices.empty() && model.inference && options.multi_label;
    labels_compete_ =
        scores.size() > 1 && !model.is_multi_label() && !model.is_regression() && !scores_each_choice;
  }

  /// The label's log-odds; or where the scores are no probabilities, its lead over the next best.
  double of(const std::vector<float>& scores) const {
    const double own = scores[label_];
    double rest = has_probabilities_ || !labels_compete_ ? 0 : -INFINITY;
    for (size_t other = 0; labels_compete_ && other < scores.size(); ++other) {
      if (other != label_)
        rest = has_probabilities_ ? rest + scores[other] : std::max<double>(rest, scores[other]);
    }
    if (!has_probabilities_) return own - rest;
    // A probability near 1 has few digits left, while those of its rivals keep theirs.
    if (!labels_compete_) rest = std::max<double>(1 - own, FLT_EPSILON / 2);
    return std::log(std::max<double>(own, FLT_MIN) / std::max<double>(rest, FLT_MIN));
  }

 private:
  size_t label_;
  bool has_probabilities_;
  bool labels_compete_;
};

using WordRun = std::span<const TextSpan>;

/// Cuts each run into equal stretches.
std::vector<TextSpan> stretches_of(const std::vector<WordRun>& runs) {
  std::vector<TextSpan> stretches;
  for (const WordRun run : runs) {
    const uint64_t parts = std::min(kStretchesTried / runs.size(), run.size());
    for (uint64_t part = 0; part < parts; ++part)
      stretches.push_back(
          {run[part * run.size() / parts].begin, run[(part + 1) * run.size() / parts - 1].end});
  }
  return stretches;
}

/// The words of the stretches whose weights are furthest from 0.
std::vector<WordRun> weightiest_runs(WordRun words, std::vector<Evidence> stretches) {
  std::vector<WordRun> runs;
  while (!stretches.empty() && runs.size() < kStretchesKept) {
    const auto best =
        std::ranges::max_element(stretches, {}, [](const Evidence& each) { return std::abs(each.weight); });
    runs.emplace_back(std::ranges::lower_bound(words, best->span.begin, {}, &TextSpan::begin),
                      std::ranges::upper_bound(words, best->span.end, {}, &TextSpan::end));
    stretches.erase(best);
  }
  return runs;
}

}  // namespace

Prediction Session::explain(const Example& example, const PredictOptions& options, Poll poll) {
  const Description& model = model_.description();
  if (!example.tensors.empty() || (model.task() != Task::TextClassification && example.choices.empty()))
    fail(ErrorCode::BadInput,
         "only a text's labels or choices can be explained, and this model gives neither");
  PredictOptions plain = options;
  plain.explain = false;
  Prediction prediction;
  predict_each(
      {&example, 1}, plain, [&](size_t, Prediction&& answer) { prediction = std::move(answer); }, poll);
  if (prediction.scores.empty()) return prediction;

  const Preference preference(model, example, options, prediction.scores);
  const double with_every_word = preference.of(prediction.scores);
  const auto weigh = [&](const std::vector<TextSpan>& spans) {
    std::vector<Evidence> weighed;
    const auto without = [&](size_t index) {
      Example shortened = example;
      shortened.text = text_without(example.text, spans[index]);
      return shortened;
    };
    const auto add = [&](size_t index, Prediction&& answer) {
      const auto weight = static_cast<float>(with_every_word - preference.of(answer.scores));
      if (std::abs(weight) > 0) weighed.push_back({spans[index], weight});  // not NaN either
    };
    predict_derived(spans.size(), without, plain, add, poll);
    return weighed;
  };
  const std::vector<TextSpan> words = words_to_try(example.text);
  std::vector<TextSpan> tried = words;
  for (std::vector<WordRun> runs = {words}; tried.size() > kMostWordsTried;) {
    runs = weightiest_runs(words, weigh(stretches_of(runs)));
    tried.clear();
    for (const WordRun run : runs) tried.insert(tried.end(), run.begin(), run.end());
  }
  for (const Evidence& word : weigh(tried)) {
    std::vector<Evidence>& sorted = prediction.evidence;
    sorted.insert(std::ranges::upper_bound(sorted, word.weight, std::greater(), &Evidence::weight), word);
  }
  return prediction;
}

}  // namespace textlite

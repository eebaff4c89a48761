#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/langid/word_model.h"
#include "device/tasks/session.h"

namespace textlite::langid {

inline constexpr std::string_view kUndetermined = "und";

/// The .tflite file that docs/langid.md describes.
Bytes built_in_model();

/// Names a text's language by a classifier whose labels are languages. One caller at a time.
///
///     LanguageIdentifier(Model::from_bytes(built_in_model())).rank("Bonjour tout le monde",
///     1).labels[0].label;
class LanguageIdentifier {
 public:
  /// With `languages`, only those are given, and any other counts as "und". Throws for one that the model
  /// lacks.
  explicit LanguageIdentifier(Model model, const std::vector<std::string>& languages = {});

  /// Fills `labels` and `truncated`: at most `top_k` languages, or all for 0, best first. "und" leads where
  /// the text has no language, or the best one is below the model's threshold.
  Prediction rank(std::string_view text, size_t top_k);
  /// Also fills `entities`, with each part of the text that is in one language, however long the text is.
  Prediction rank_with_spans(std::string_view text, size_t top_k);

 private:
  const Head& head() const { return session_.model().description().heads[0]; }
  /// These set `scores_`. The second is for any other classifier, and returns whether it cut the text.
  void score_words(std::span<const Word> words);
  bool score_by_graph(std::string_view text, TextSpan part, std::span<const TextSpan> clutter);
  Prediction rank_words_read(std::string_view text, size_t top_k);
  std::vector<ScoredLabel> best_labels(size_t top_k);

  Session session_;
  /// For a model that `train` wrote.
  std::optional<WordModel> word_model_;
  std::vector<int32_t> candidates_;
  /// The languages that may not be named.
  std::vector<int32_t> others_;
  /// The model's own label for "no language", or -1.
  int32_t undetermined_ = -1;
  /// For each class of the word model, or else for each label.
  std::vector<float> priors_;

  TextWords words_;
  WordTally tally_;
  Example example_;
  std::vector<float> scores_;
};

}  // namespace textlite::langid

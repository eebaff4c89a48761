#pragma once

#include <string>
#include <string_view>
#include <vector>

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
  /// With `languages`, only those are given, and their scores add up to 1. Throws for one that the model
  /// lacks.
  explicit LanguageIdentifier(Model model, const std::vector<std::string>& languages = {});

  /// Fills `labels` and `truncated`: at most `top_k` languages, or all for 0, best first. "und" leads where
  /// the text has no language, or the best one is below the model's threshold.
  Prediction rank(std::string_view text, size_t top_k);

 private:
  Session session_;
  std::vector<int32_t> candidates_;
  bool is_restricted_;
  /// The model's own label for "no language", or -1.
  int32_t undetermined_ = -1;
  Example example_;
};

}  // namespace textlite::langid

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "android/runtime/language/features.h"
#include "device/base/bytes.h"
#include "device/ngrams/network.h"
#include "device/tasks/prediction.h"

namespace textlite::android {

struct LanguageFile;

/// The code for a text whose language is not known.
inline constexpr std::string_view kUndetermined = "und";

struct LanguageGuess {
  size_t language = 0;  // an index of `languages()`
  float probability = 0;
};

/// Android's lang_id.model, read in place. Immutable: threads may share it, each with a Scratch of its own.
class LangIdModel {
 public:
  struct Scratch {
    Words words;
    FeatureCounter counter;
    std::vector<std::vector<ngrams::WeightedRow>> features;
    ngrams::Network::Scratch network;
  };

  /// Checks everything, and throws for a file that is damaged or needs what is not implemented.
  explicit LangIdModel(const Bytes& file);

  int32_t version() const { return version_; }
  const ngrams::Network& network() const { return network_; }
  /// In the order of the network's inputs, and of its outputs.
  std::span<const LanguageFeature> features() const { return features_; }
  std::span<const std::string_view> languages() const { return languages_; }

  /// The language's code, or kUndetermined. The text need not be valid UTF-8.
  std::string_view identify(std::string_view text, Scratch& scratch) const;

  /// Every language, the likeliest first, or none for a text that is too short for the model.
  std::vector<LanguageGuess> rank(std::string_view text, Scratch& scratch) const;

  /// The steps of those two. Their results live in `scratch`, and are empty for a text that is too short.
  std::span<const std::vector<ngrams::WeightedRow>> extract(std::string_view text, Scratch& scratch) const;
  std::span<const float> logits(std::string_view text, Scratch& scratch) const;
  /// What `identify` and `rank` answer for these logits.
  std::string_view decide(std::span<const float> logits) const;
  static std::vector<LanguageGuess> rank(std::span<const float> logits);

 private:
  explicit LangIdModel(const LanguageFile& file);

  Bytes file_;
  ngrams::Network network_;
  std::vector<LanguageFeature> features_;
  std::vector<std::string_view> languages_;
  /// Below this probability, `identify` does not name the language.
  std::vector<float> thresholds_;
  int32_t version_ = 0;
  size_t min_letter_bytes_ = 0;
  bool lower_case_ = false;
};

/// Asks a LangIdModel, which must outlive it, for labels like a classifier's. One thread at a time.
class LanguageRanking {
 public:
  /// Only the `wanted` languages compete, or all if there are none. Throws for a code that the model lacks.
  LanguageRanking(const LangIdModel& model, const std::vector<std::string>& wanted);

  /// At most `top_k` labels, or all for 0, best first. Where Android answers `und`, that leads, with the
  /// probability that the best language is wrong.
  std::vector<ScoredLabel> rank(std::string_view text, size_t top_k);

 private:
  const LangIdModel& model_;
  std::vector<bool> competes_;
  LangIdModel::Scratch scratch_;
};

}  // namespace textlite::android

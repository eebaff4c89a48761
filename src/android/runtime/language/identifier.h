#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "android/runtime/language/features.h"
#include "device/base/bytes.h"
#include "device/base/flat_table.h"
#include "device/ngrams/network.h"

namespace textlite::android {

/// The code for a text whose language is not known.
inline constexpr std::string_view kUndetermined = "und";

struct LanguageGuess {
  size_t language = 0;  // an index of `languages()`
  float probability = 0;
};

/// Android's lang_id.model, read in place. Immutable: threads may share it, each with a Scratch of its own.
class LanguageIdentifier {
 public:
  struct Scratch {
    Words words;
    FeatureCounter counter;
    std::vector<std::vector<ngrams::WeightedRow>> features;
    ngrams::Network::Scratch network;
  };

  /// Checks everything, and throws for a file that is damaged or needs what is not implemented.
  explicit LanguageIdentifier(const Bytes& file);

  int32_t version() const { return version_; }
  const ngrams::Network& network() const { return network_; }
  /// In the order of the network's inputs, and of its outputs.
  std::span<const LanguageFeature> features() const { return features_; }
  std::span<const std::string_view> languages() const { return languages_; }
  /// Below this probability, `identify` does not name the language.
  float threshold(size_t language) const { return thresholds_[language]; }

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
  LanguageIdentifier(Bytes file, const FlatTable& root);

  Bytes file_;
  ngrams::Network network_;
  std::vector<LanguageFeature> features_;
  std::vector<std::string_view> languages_;
  std::vector<float> thresholds_;
  int32_t version_ = 0;
  size_t min_letter_bytes_ = 0;
  bool lower_case_ = false;
};

}  // namespace textlite::android

#pragma once

#include <string>
#include <vector>

#include "android/runtime/language/identifier.h"
#include "device/tasks/prediction.h"

namespace textlite::android {

/// Asks a LanguageIdentifier, which must outlive it, for labels like a classifier's. One thread at a time.
class LanguageRanking {
 public:
  /// Only the `wanted` languages compete, or all if there are none. Throws for a code that the model lacks.
  LanguageRanking(const LanguageIdentifier& model, const std::vector<std::string>& wanted);

  /// At most `top_k` labels, or all for 0, best first. Where Android answers `und`, that leads, with the
  /// probability that the best language is wrong.
  std::vector<ScoredLabel> rank(std::string_view text, size_t top_k);

 private:
  const LanguageIdentifier& model_;
  std::vector<bool> competes_;
  LanguageIdentifier::Scratch scratch_;
};

}  // namespace textlite::android

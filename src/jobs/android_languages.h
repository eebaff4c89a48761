#pragma once

#include <string>
#include <vector>

#include "android/language/identifier.h"
#include "tasks/prediction.h"

namespace textlite::jobs {

/// Android's language identifier, as `langid` asks it. Threads may share it, each with its own scratch.
class AndroidLanguages {
 public:
  /// Only the `wanted` languages compete, or all if there are none. Throws for a code that the model lacks.
  AndroidLanguages(const Bytes& file, const std::vector<std::string>& wanted);

  /// At most `top_k` labels, or all for 0, best first. Where Android answers `und`, that leads, with the
  /// probability that the best language is wrong.
  std::vector<ScoredLabel> rank(std::string_view text, size_t top_k,
                                android::LanguageIdentifier::Scratch& scratch) const;

 private:
  android::LanguageIdentifier model_;
  std::vector<bool> competes_;
};

}  // namespace textlite::jobs

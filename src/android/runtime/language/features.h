#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "android/runtime/language/words.h"
#include "device/ngrams/matrix.h"

namespace textlite::android {

/// One way of turning words into weighted rows of an embedding table.
struct LanguageFeature {
  enum class Kind { Ngrams, Scripts, FewScripts };

  Kind kind = Kind::Ngrams;
  /// Its rows are those below this number.
  int32_t rows = 0;
  int32_t ngram_size = 0;

  /// "3-grams", "scripts"
  std::string name() const;
};

/// Reads a model's description of its features, and returns those of each table. Throws
/// ErrorCode::Unsupported, with its name, for a feature or an argument that is not implemented.
std::vector<std::vector<LanguageFeature>> parse_features(std::string_view description);

/// Counts features. Reuse one, and it stops allocating.
class FeatureCounter {
 public:
  /// Gives each row that occurs, with its share of the occurrences, in the order that Android adds them.
  void count(const LanguageFeature& feature, const Words& words, std::vector<ngrams::WeightedRow>& rows);

 private:
  std::vector<uint32_t> counts_;  // all zero between calls
  std::vector<int32_t> seen_;
};

}  // namespace textlite::android

#include "android/runtime/language/ranking.h"

#include <algorithm>
#include <limits>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {

LanguageRanking::LanguageRanking(const LanguageIdentifier& model, const std::vector<std::string>& wanted)
    : model_(model), competes_(model_.languages().size(), wanted.empty()) {
  const std::span<const std::string_view> codes = model_.languages();
  for (const std::string& code : wanted) {
    const auto found = std::ranges::find(codes, utf8::fold_case(code), utf8::fold_case);
    if (found == codes.end()) {
      fail(ErrorCode::BadInput, "it has no language '{}'; `textlite inspect` lists its codes", code);
    }
    competes_[found - codes.begin()] = true;
  }
}

std::vector<ScoredLabel> LanguageRanking::rank(std::string_view text, size_t top_k) {
  const std::span<const float> all_logits = model_.logits(text, scratch_);
  std::vector<float> logits(all_logits.begin(), all_logits.end());
  for (size_t language = 0; language < logits.size(); ++language) {
    if (!competes_[language]) logits[language] = -std::numeric_limits<float>::infinity();
  }
  const std::vector<LanguageGuess> guesses = LanguageIdentifier::rank(logits);
  std::vector<ScoredLabel> labels;
  if (model_.decide(logits) == kUndetermined) {
    labels.push_back({-1, std::string(kUndetermined), guesses.empty() ? 1 : 1 - guesses[0].probability});
  }
  for (const auto [language, probability] : guesses) {
    if (top_k > 0 && labels.size() >= top_k) break;
    if (!competes_[language]) continue;
    labels.push_back(
        {static_cast<int32_t>(language), std::string(model_.languages()[language]), probability});
  }
  return labels;
}

}  // namespace textlite::android

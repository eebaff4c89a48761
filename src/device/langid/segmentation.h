#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "device/base/function_ref.h"
#include "device/langid/words.h"

namespace textlite::langid {

/// Neighbouring words in one language.
struct WordRun {
  std::span<const Word> words;
  /// With the punctuation and clutter around them, but no white space at either end.
  TextSpan span;
};

/// Writes a word's log evidence for each class.
using WeighWord = FunctionRef<void(const Word& word, std::span<float> logs)>;

/// The likeliest split, by Viterbi's algorithm. A change of class costs least between sentences or scripts,
/// and also costs the new class's prior. There must be a word.
std::vector<WordRun> split_by_language(std::string_view text, const TextWords& read,
                                       std::span<const float> priors, WeighWord weigh);

}  // namespace textlite::langid

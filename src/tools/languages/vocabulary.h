#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/languages/scripts.h"
#include "tools/languages/sources.h"
#include "tools/train/random.h"

namespace textlite::languages {

/// The logarithm of a 5,000th.
inline constexpr float kMiddlingSize = -8.5F;

/// MediaPipe's operator gives a space for a vowel sign. So that a word stays whole, the graph reads the space
/// after any letter of such a script as this letter, which no language has.
inline constexpr char32_t kAnyVowelSign = U'\uFFFC';

/// What the model tells apart in a word.
struct WordClass {
  /// Noise is made up. Names are the capitalized words that many languages share.
  enum class Kind { Language, Noise, Names };

  Kind kind = Kind::Language;
  int32_t label = 0;
  Script script = kLatin;
  /// The logarithm of the language's weight over the highest.
  float size = 0;
  /// It has at least a hundredth of the highest weight, and weights were given.
  bool is_large = false;
  bool is_english = false;
  bool has_list = false;
  /// About the highest frequency of a word that the sources lack.
  float unseen_frequency = 0;
};

/// One word in one class.
struct WordUse {
  uint64_t hash = 0;
  /// In `Vocabulary::letters`.
  uint32_t first_letter = 0;
  uint16_t length = 0;
  uint16_t word_class = 0;
  /// Its share of running text. 0 for a word that was made up.
  float frequency = 0;
  /// How often the network sees it.
  float weight = 0;
  bool is_capitalized = false;
  /// A short word that opens sentences in a large language, as a greeting or an answer does.
  bool stands_alone = false;
};

/// Every word of the sources, cleaned, with variants and noise.
struct TrainingWords {
  /// By script. The last is for letters of no known script.
  std::vector<WordClass> classes;
  std::u32string letters;
  /// A word's occurrences stand together. Scripts with one class need none.
  std::vector<WordUse> occurrences;
  /// Where each word's occurrences start, and then their number.
  std::vector<uint32_t> starts;

  struct LetterUse {
    Script script = kLatin;
    float frequency = 0;
  };
  std::unordered_map<char32_t, LetterUse> letter_uses;

  size_t words() const { return starts.size() - 1; }
  std::span<const WordUse> occurrences_of(size_t word) const {
    return std::span(occurrences).subspan(starts[word], starts[word + 1] - starts[word]);
  }
  std::u32string_view letters_of(const WordUse& each) const {
    return {&letters[each.first_letter], each.length};
  }
  /// The first of the script's classes, and the one after its last.
  std::pair<size_t, size_t> classes_of(Script script) const;
  /// Whether it spells its vowels with combining marks, as India's and South-East Asia's do.
  bool has_vowel_signs(Script script) const;

  void add(std::u32string_view word, WordUse occurrence);
  /// Puts each word's occurrences together, one for each class, and drops those that count for nothing.
  void group();
};

struct VocabularySources {
  const train::Corpus& corpus;
  const train::Rows& rows;
  const std::vector<WordList>& lists;
  /// For each label; empty if all are alike.
  const std::vector<float>& sizes;
  int32_t undetermined;
};

TrainingWords build_vocabulary(const VocabularySources& sources, train::Random& random);

// Its steps.

/// Takes out of each language the English, the names and the neighbours' words that came with its sources.
void clean_vocabulary(TrainingWords& vocabulary);
/// Adds words as people also type them, and clauses where a script has no spaces.
void add_variants(TrainingWords& vocabulary, train::Random& random);
void add_noise(TrainingWords& vocabulary, train::Random& random);

}  // namespace textlite::languages

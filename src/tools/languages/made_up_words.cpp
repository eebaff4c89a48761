// Words that the sources lack: other ways to type theirs, and noise.

#include <algorithm>

#include "device/base/utf8.h"
#include "device/ngrams/ngram_hash.h"
#include "device/tokenize/unicode.h"
#include "tools/languages/vocabulary.h"

namespace textlite::languages {
namespace {

using train::Random;

/// A class's words, to draw by their weights.
struct WordUrn {
  std::vector<uint32_t> occurrences;
  std::vector<double> running_weights;

  double weight() const { return running_weights.empty() ? 0 : running_weights.back(); }
  std::u32string draw(const TrainingWords& vocabulary, Random& random) const {
    const auto found = std::ranges::lower_bound(running_weights, random.fraction() * weight());
    return std::u32string(
        vocabulary.letters_of(vocabulary.occurrences[occurrences[found - running_weights.begin()]]));
  }
};

std::vector<WordUrn> fill_urns(const TrainingWords& vocabulary) {
  std::vector<WordUrn> urns(vocabulary.classes.size());
  for (uint32_t index = 0; index < vocabulary.occurrences.size(); ++index) {
    const WordUse& each = vocabulary.occurrences[index];
    if (each.weight == 0) continue;
    WordUrn& urn = urns[each.word_class];
    urn.running_weights.push_back(urn.weight() + each.weight);
    urn.occurrences.push_back(index);
  }
  return urns;
}

/// As a plain keyboard gives it.
char32_t without_accent(char32_t letter) {
  constexpr std::u32string_view kStruck = U"ıłđħəɗɓƙ";
  if (letter < 0x80) return letter;
  if (const size_t at = kStruck.find(letter); at < kStruck.size()) return U"ildhedbk"[at];
  std::string bytes;
  utf8::append(bytes, letter);
  return tokenize::decompose(bytes, false)[0].character;
}

void add_variant(std::u32string_view word, WordUse source, float share, TrainingWords& vocabulary) {
  source.frequency *= share;
  source.weight *= share;
  source.stands_alone = false;
  vocabulary.add(word, source);
}

void add_typed_variants(const WordUse& source, TrainingWords& vocabulary) {
  constexpr float kWithoutAccents = 0.05F;
  constexpr float kFromCapitals = 0.12F;
  if (std::ranges::max(vocabulary.letters_of(source)) < 0x80) return;
  const std::u32string word(vocabulary.letters_of(source));
  std::u32string variant = word;
  std::ranges::replace(variant, U'ı', U'i');  // Turkish capitals lose that difference
  if (variant != word) add_variant(variant, source, kFromCapitals, vocabulary);
  std::ranges::transform(word, variant.begin(), without_accent);
  if (variant != word) add_variant(variant, source, kWithoutAccents, vocabulary);
}

/// A word as the graph reads it in MediaPipe, where one that ends in a consonant runs on into the next.
void add_without_vowels(WordUse source, const WordUrn& urn, TrainingWords& vocabulary, Random& random) {
  constexpr float kShare = 0.5F;
  constexpr size_t kLongestRun = 24;
  std::u32string text(vocabulary.letters_of(source));
  while (ngrams::ngram_lower_letter(text.back()) != 0 && text.size() < kLongestRun) {
    text += U' ' + urn.draw(vocabulary, random);
    source.frequency = 0;
  }
  std::u32string word;
  for (const char32_t character : text + U' ') {
    if (ngrams::ngram_lower_letter(character) != 0) {
      word += character;
    } else if (!word.empty() && word.back() != kAnyVowelSign) {
      word += kAnyVowelSign;
    } else if (!word.empty()) {
      add_variant(std::exchange(word, {}), source, kShare, vocabulary);
    }
  }
  if (!word.empty()) add_variant(word, source, kShare, vocabulary);
}

/// Where the lists have words, the model meets clauses.
void add_clauses(const WordUrn& urn, uint16_t word_class, TrainingWords& vocabulary, Random& random) {
  constexpr size_t kLongestClause = 24;
  const size_t count = urn.occurrences.size();
  for (size_t i = 0; i < count; ++i) {
    std::u32string clause;
    for (size_t words = 2 + random.below(3); words > 0; --words) clause += urn.draw(vocabulary, random);
    vocabulary.add(clause.substr(0, kLongestClause),
                   {.word_class = word_class, .weight = static_cast<float>(urn.weight() / 2 / count)});
  }
}

/// A language without a list also uses its largest neighbour's words, which must not outvote its own.
void add_clauses_with_loans(const std::vector<WordUrn>& urns, uint16_t word_class, TrainingWords& vocabulary,
                            Random& random) {
  constexpr size_t kClausesForEach = 4;
  const auto [first, end] = vocabulary.classes_of(vocabulary.classes[word_class].script);
  const auto rivals = std::span(vocabulary.classes).subspan(first, end - first);
  const auto largest = std::ranges::max_element(rivals, {}, &WordClass::size);
  const WordUrn& lender = urns[first + (largest - rivals.begin())];
  const WordUrn& own = urns[word_class];
  if (!largest->has_list || !largest->is_large || lender.occurrences.empty()) return;
  const size_t count = kClausesForEach * own.occurrences.size();
  for (size_t i = 0; i < count; ++i) {
    std::u32string clause = own.draw(vocabulary, random);
    for (size_t loans = 1 + random.below(6); loans > 0; --loans)
      clause.insert(random.chance(0.5F) ? 0 : clause.size(), lender.draw(vocabulary, random));
    vocabulary.add(clause, {.word_class = word_class, .weight = static_cast<float>(own.weight() / count)});
  }
}

/// Each letter with those that follow it in some of a language's words, sorted.
using LetterPairs = std::vector<std::pair<char32_t, char32_t>>;

LetterPairs sample_pairs(const WordUrn& urn, const TrainingWords& vocabulary, Random& random) {
  constexpr size_t kSampledWords = 1000;
  LetterPairs pairs;
  for (size_t i = 0; i < std::min(kSampledWords, 4 * urn.occurrences.size()); ++i) {
    char32_t before = 0;
    for (const char32_t letter : urn.draw(vocabulary, random))
      pairs.emplace_back(std::exchange(before, letter), letter);
  }
  std::ranges::sort(pairs);
  return pairs;
}

/// A chain of a language's pairs of letters looks like a word of a related one.
std::u32string babble(const LetterPairs& pairs, size_t length, Random& random) {
  std::u32string word;
  for (char32_t last = 0; word.size() < length;) {
    const auto first = std::ranges::lower_bound(pairs, std::pair(last, U'\0'));
    const auto end = std::ranges::lower_bound(pairs, std::pair(static_cast<char32_t>(last + 1), U'\0'));
    last = first == end ? pairs[random.below(pairs.size())].second : first[random.below(end - first)].second;
    word += last;
  }
  return word;
}

std::u32string keyboard_noise(size_t length, Random& random) {
  constexpr std::u32string_view kKeys[] = {U"qwertyuiop", U"asdfghjkl", U"zxcvbnm",
                                           U"abcdefghijklmnopqrstuvwxyz"};
  const size_t kind = random.below(20);
  const std::u32string_view keys = kKeys[kind < 12 ? random.below(4) : 3];
  std::u32string word;
  if (kind == 0) return word.assign(keys.substr(random.below(2), length));
  if (kind == 19) return word.assign(length, keys[random.below(keys.size())]);
  while (word.size() < length) word += keys[random.below(keys.size())];
  return word;
}

}  // namespace

void add_variants(TrainingWords& vocabulary, Random& random) {
  const std::vector<WordUrn> urns = fill_urns(vocabulary);
  const auto classes = static_cast<uint16_t>(urns.size());
  for (uint16_t word_class = 0; word_class < classes; ++word_class) {
    const WordClass& own = vocabulary.classes[word_class];
    if (own.kind != WordClass::Kind::Language) continue;
    if (words_per_letter(own.script) > 0) {
      add_clauses(urns[word_class], word_class, vocabulary, random);
      if (!own.has_list) add_clauses_with_loans(urns, word_class, vocabulary, random);
    }
    const bool has_vowel_signs = vocabulary.has_vowel_signs(own.script);
    for (const uint32_t index : urns[word_class].occurrences) {
      const WordUse source = vocabulary.occurrences[index];
      if (own.script == kLatin) add_typed_variants(source, vocabulary);
      if (has_vowel_signs) add_without_vowels(source, urns[word_class], vocabulary, random);
    }
  }
}

void add_noise(TrainingWords& vocabulary, Random& random) {
  constexpr size_t kFewestNoiseWords = 3000;
  const std::vector<WordUrn> urns = fill_urns(vocabulary);
  for (uint16_t noise = 0; noise + 1 < urns.size(); ++noise) {
    const Script script = vocabulary.classes[noise].script;
    if (vocabulary.classes[noise].kind != WordClass::Kind::Noise) continue;
    std::vector<LetterPairs> languages;
    double weight = 0;
    size_t words = 0;
    for (size_t language = vocabulary.classes_of(script).first; language < noise; ++language) {
      if (urns[language].occurrences.empty()) continue;
      languages.push_back(sample_pairs(urns[language], vocabulary, random));
      weight += urns[language].weight();
      words += urns[language].occurrences.size();
    }
    if (languages.empty()) continue;
    // As much as two languages have, where there are many.
    const double share = 2.0 / static_cast<double>(languages.size() + 4);
    const size_t count =
        std::max(static_cast<size_t>(3 * share * static_cast<double>(words)), kFewestNoiseWords);
    for (size_t i = 0; i < count; ++i) {
      const size_t length = 5 + random.below(8);
      vocabulary.add(
          script == kLatin && random.chance(0.5F)
              ? keyboard_noise(length, random)
              : babble(languages[random.below(languages.size())], length, random),
          {.word_class = noise, .weight = static_cast<float>(share * weight / static_cast<double>(count))});
    }
    for (char32_t letter = 'a'; script == kLatin && letter <= 'z'; ++letter)
      vocabulary.letter_uses[letter].frequency += 1;
  }
}

}  // namespace textlite::languages

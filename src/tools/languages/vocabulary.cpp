#include "tools/languages/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/langid/words.h"
#include "device/tokenize/unicode.h"

namespace textlite::languages {
namespace {

using Kind = WordClass::Kind;

/// The network sees a word in proportion to this power of its frequency, and so learns spelling, not one
/// source's favourite words.
constexpr float kFlattening = 0.5F;
/// Zipf's law: a word's frequency is this over its rank.
constexpr float kZipf = 0.085F;
constexpr float kUnrankedFrequency = 3e-6F;
/// Taken off each count, since the words that a sample happens to hold are rarer than they seem.
constexpr float kCountDiscount = 0.6F;
constexpr size_t kLongestLearnt = 64;
constexpr size_t kClassesForNames = 8;

struct WordCounts {
  float in_sentences = 0;
  float in_lists = 0;
  /// Within sentences: capitalized uses less the others.
  int32_t capitals = 0;
  bool is_listed_capitalized = false;
};

/// One language in one script.
struct ScriptCounts {
  std::unordered_map<std::u32string, WordCounts> words;
  float tokens = 0;
  float ranked_lists = 0;
  size_t longest_ranked_list = 0;
  bool has_list = false;
};
using LanguageCounts = std::map<Script, ScriptCounts>;

bool is_capitalized(std::string_view text, const langid::Word& word) {
  size_t at = word.span.begin;
  const char32_t first = utf8::next(text, at);
  return tokenize::to_lower(first) != first;
}

void count_sentence(std::string_view text, langid::TextWords& words, LanguageCounts& counts) {
  words.read(text);
  for (const langid::Word& word : words.list) {
    const std::u32string_view letters = words.letters_of(word).substr(0, kLongestLearnt);
    ScriptCounts& own = counts[script_of(letters)];
    ++own.tokens;
    WordCounts& entry = own.words[std::u32string(letters)];
    ++entry.in_sentences;
    if (&word != words.list.data()) entry.capitals += is_capitalized(text, word) ? 1 : -1;
  }
}

/// Only its words in its own script count.
void count_list(const WordList& list, langid::TextWords& words, LanguageCounts& counts) {
  constexpr size_t kWordsToTellScript = 500;
  std::u32string sample;
  for (size_t rank = 0; rank < list.words.size(); rank += list.words.size() / kWordsToTellScript + 1) {
    words.read(list.words[rank]);
    sample += words.letters.substr(0, 1);
  }
  if (sample.empty()) return;
  const Script script = script_of(sample);
  ScriptCounts& own = counts[script];
  own.has_list = true;
  own.ranked_lists += list.is_ranked ? 1 : 0;
  if (list.is_ranked) own.longest_ranked_list = std::max(own.longest_ranked_list, list.words.size());
  for (size_t rank = 0; rank < list.words.size(); ++rank) {
    words.read(list.words[rank]);
    for (const langid::Word& word : words.list) {
      const std::u32string_view letters = words.letters_of(word).substr(0, kLongestLearnt);
      if (word.is_stretched || script_of(letters) != script) continue;
      WordCounts& entry = own.words[std::u32string(letters)];
      if (entry.in_lists == 0) entry.is_listed_capitalized = is_capitalized(list.words[rank], word);
      entry.in_lists += list.is_ranked ? kZipf / static_cast<float>(rank + 3) : kUnrankedFrequency;
    }
  }
}

void add_class(const ScriptCounts& counts, WordClass word_class, TrainingWords& vocabulary) {
  constexpr float kTokensWorthAList = 20'000;
  constexpr float kUnseenCount = 0.3F;
  constexpr float kCommon = kZipf / 5000;
  constexpr size_t kLongestAlone = 4;
  const float sentences_share =
      counts.ranked_lists > 0 ? std::min(counts.tokens / (counts.tokens + kTokensWorthAList), 0.5F) : 1;
  const float lists_share = counts.ranked_lists > 0 ? (1 - sentences_share) / counts.ranked_lists : 1;
  word_class.unseen_frequency = counts.ranked_lists > 0
                                    ? kZipf / 2 / static_cast<float>(counts.longest_ranked_list)
                                    : kUnseenCount / std::max(counts.tokens, 1.0F);
  // Sorted, since a hash table's order differs between standard libraries.
  auto words = io::transformed(counts.words, [](const auto& entry) { return &entry; });
  std::ranges::sort(words, [](const auto* left, const auto* right) { return left->first < right->first; });
  for (const auto* entry : words) {
    const WordCounts& word = entry->second;
    const float frequency =
        lists_share * word.in_lists +
        (word.in_sentences > 0 ? sentences_share * (word.in_sentences - kCountDiscount) / counts.tokens : 0);
    vocabulary.add(entry->first,
                   {.word_class = static_cast<uint16_t>(vocabulary.classes.size()),
                    .frequency = frequency,
                    .weight = std::pow(frequency, kFlattening),
                    .is_capitalized = word.capitals > 0 || (word.capitals == 0 && word.is_listed_capitalized),
                    .stands_alone = word_class.is_large && word.is_listed_capitalized && word.capitals <= 0 &&
                                    word.in_lists > kCommon && entry->first.size() <= kLongestAlone});
    for (const char32_t letter : entry->first) {
      auto& use = vocabulary.letter_uses.try_emplace(letter, TrainingWords::LetterUse{word_class.script})
                      .first->second;
      use.frequency += frequency;
    }
  }
  vocabulary.classes.push_back(word_class);
}

void add_languages(const VocabularySources& sources, TrainingWords& vocabulary) {
  constexpr float kLeastShareOfScript = 0.25F;
  constexpr size_t kMostClasses = 20'000;
  const std::vector<train::Rows> rows = sources.corpus.rows_by_label(sources.rows);
  langid::TextWords words;
  for (int32_t label = 0; label < sources.corpus.label_count(); ++label) {
    LanguageCounts counts;
    for (const uint32_t row : rows[label]) count_sentence(sources.corpus.texts[row], words, counts);
    for (const WordList& list : sources.lists) {
      if (list.label == label) count_list(list, words, counts);
    }
    float most_tokens = 0;
    for (const auto& [script, own] : counts) most_tokens = std::max(most_tokens, own.tokens);
    for (const auto& [script, own] : counts) {
      if (!own.has_list && own.tokens < kLeastShareOfScript * most_tokens) continue;
      add_class(own,
                {.label = label,
                 .script = script,
                 .size = sources.sizes.empty() ? 0 : sources.sizes[label],
                 .is_large = !sources.sizes.empty() && sources.sizes[label] > std::log(0.01F),
                 .is_english = script == kLatin && utf8::fold_case(sources.corpus.names[label]) == "en",
                 .has_list = own.has_list},
                vocabulary);
    }
    if (vocabulary.classes.size() > kMostClasses)
      fail(ErrorCode::TooLarge, "there are over {} languages; check the label column", kMostClasses);
  }
  if (vocabulary.classes.empty())
    fail(ErrorCode::BadInput, "the texts have no letters; check the text column");
}

/// Adds each script's noise and names, sorts the classes by script, and drops the words that have no rival.
void complete_classes(int32_t undetermined, TrainingWords& vocabulary) {
  std::vector<WordClass>& classes = vocabulary.classes;
  std::map<Script, size_t> languages;
  for (const WordClass& each : classes) ++languages[each.script];
  for (const auto& [script, count] : languages) {
    if (script == kLatin || (count > 1 && words_per_letter(script) == 0))
      classes.push_back({Kind::Noise, undetermined, script});
    if (count >= kClassesForNames) classes.push_back({Kind::Names, undetermined, script});
  }
  for (auto& [letter, use] : vocabulary.letter_uses) {
    if (languages.contains(script_of(letter))) use.script = script_of(letter);
  }
  std::vector<WordClass> sorted;
  std::vector<uint16_t> places(classes.size());
  for (const auto& [script, count] : languages) {
    for (size_t old = 0; old < classes.size(); ++old) {
      if (classes[old].script != script) continue;
      places[old] = static_cast<uint16_t>(sorted.size());
      sorted.push_back(classes[old]);
    }
  }
  std::erase_if(vocabulary.occurrences, [&](const WordUse& each) {
    const Script script = classes[each.word_class].script;
    return script != kLatin && languages[script] == 1;
  });
  for (WordUse& each : vocabulary.occurrences) each.word_class = places[each.word_class];
  sorted.push_back({Kind::Noise, undetermined, U'\U0010FFFF'});
  classes = std::move(sorted);
}

}  // namespace

std::pair<size_t, size_t> TrainingWords::classes_of(Script script) const {
  return {std::ranges::lower_bound(classes, script, {}, &WordClass::script) - classes.begin(),
          std::ranges::upper_bound(classes, script, {}, &WordClass::script) - classes.begin()};
}

bool TrainingWords::has_vowel_signs(Script script) const {
  return std::ranges::any_of(letter_uses, [&](const auto& entry) {
    constexpr float kCommon = 0.01F;
    return entry.second.frequency > kCommon && script_of(entry.first) == script &&
           tokenize::is_in(tokenize::CharClass::Mark, entry.first);
  });
}

void TrainingWords::add(std::u32string_view word, WordUse occurrence) {
  occurrence.hash = 0;
  for (const char32_t letter : word) occurrence.hash = train::Random(occurrence.hash ^ letter).next();
  occurrence.first_letter = static_cast<uint32_t>(letters.size());
  occurrence.length = static_cast<uint16_t>(word.size());
  letters += word;
  occurrences.push_back(occurrence);
}

void TrainingWords::group() {
  std::erase_if(occurrences, [](const WordUse& each) { return each.frequency == 0 && each.weight == 0; });
  std::ranges::sort(occurrences, {}, [](const WordUse& each) {
    return std::tuple(each.hash, each.word_class, each.first_letter);
  });
  starts.clear();
  size_t kept = 0;
  for (const WordUse& each : occurrences) {
    WordUse& last = occurrences[std::max<size_t>(kept, 1) - 1];
    const bool is_new = kept == 0 || each.hash != last.hash ||
                        classes[each.word_class].script != classes[last.word_class].script;
    if (!is_new && each.word_class == last.word_class) {
      last.frequency += each.frequency;
      last.weight += each.weight;
      continue;
    }
    if (is_new) starts.push_back(static_cast<uint32_t>(kept));
    occurrences[kept++] = each;
  }
  occurrences.resize(kept);
  starts.push_back(static_cast<uint32_t>(kept));
}

TrainingWords build_vocabulary(const VocabularySources& sources, train::Random& random) {
  TrainingWords vocabulary;
  add_languages(sources, vocabulary);
  complete_classes(sources.undetermined, vocabulary);
  vocabulary.group();
  clean_vocabulary(vocabulary);
  add_noise(vocabulary, random);
  add_variants(vocabulary, random);
  vocabulary.group();
  return vocabulary;
}

}  // namespace textlite::languages

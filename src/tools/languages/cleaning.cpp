// Text from the web holds English, names, and the words of a larger neighbour.

#include <algorithm>
#include <map>

#include "tools/languages/vocabulary.h"

namespace textlite::languages {
namespace {

/// For a pair of classes: how frequent the second's words are in the first, against their own frequency.
using Admixtures = std::map<std::pair<uint16_t, uint16_t>, float>;

/// Judged by a language's commonest words. Neighbours truly share many of those, so it takes the lower
/// quartile of their ratios, and only for English the upper.
Admixtures measure_admixtures(const TrainingWords& vocabulary) {
  constexpr float kCommonest = 7e-4F;
  constexpr size_t kFewestCommonWords = 20;
  std::map<std::pair<uint16_t, uint16_t>, std::vector<float>> ratios;
  std::vector<size_t> common_words(vocabulary.classes.size());
  for (size_t word = 0; word < vocabulary.words(); ++word) {
    for (const WordUse& source : vocabulary.occurrences_of(word)) {
      if (source.frequency < kCommonest || source.length < 3) continue;
      ++common_words[source.word_class];
      for (const WordUse& other : vocabulary.occurrences_of(word)) {
        if (&other != &source)
          ratios[{other.word_class, source.word_class}].push_back(other.frequency / source.frequency);
      }
    }
  }
  Admixtures admixtures;
  for (auto& [pair, found] : ratios) {
    if (common_words[pair.second] < kFewestCommonWords) continue;
    found.resize(common_words[pair.second]);
    std::ranges::sort(found);
    const float quartile = found[found.size() * (vocabulary.classes[pair.second].is_english ? 3 : 1) / 4];
    if (quartile > 0) admixtures[pair] = quartile;
  }
  return admixtures;
}

/// Where many languages capitalize a word, it goes to the class of names. A language in which it is far
/// commoner keeps it too.
void gather_name(std::span<WordUse> word, const TrainingWords& vocabulary, std::vector<WordUse>& names) {
  constexpr size_t kLanguagesOfAName = 5;
  constexpr float kAtHome = 4;
  constexpr float kWeightOfNames = 0.4F;
  std::vector<float> frequencies;
  for (const WordUse& each : word) {
    if (each.is_capitalized) frequencies.push_back(each.frequency);
  }
  if (frequencies.size() < 2) return;
  std::ranges::sort(frequencies);
  WordUse name = word[0];
  name.word_class =
      static_cast<uint16_t>(vocabulary.classes_of(vocabulary.classes[name.word_class].script).second - 1);
  name.frequency = name.weight = 0;
  name.stands_alone = false;
  const bool is_name = frequencies.size() >= kLanguagesOfAName &&
                       vocabulary.classes[name.word_class].kind == WordClass::Kind::Names;
  for (WordUse& each : word) {
    if (!each.is_capitalized || each.stands_alone) continue;
    each.weight *= kWeightOfNames;
    if (!is_name || each.frequency > kAtHome * frequencies[frequencies.size() / 2]) continue;
    name.frequency += std::exchange(each.frequency, 0);
    name.weight += kWeightOfNames * std::exchange(each.weight, 0);
  }
  if (is_name) names.push_back(name);
}

/// English goes altogether, since the model lets any language borrow it. A neighbour's word keeps its
/// frequency, but does not teach the language's spelling.
void drop_admixed(std::span<WordUse> word, const TrainingWords& vocabulary, const Admixtures& admixtures) {
  constexpr float kMargin = 4;
  constexpr float kLeastEnglish = 0.03F;
  constexpr float kMostOfNeighbour = 0.25F;
  constexpr float kBarelyListed = 4e-6F;
  for (const WordUse& source : word) {
    const bool is_english = vocabulary.classes[source.word_class].is_english;
    for (WordUse& each : word) {
      if (each.frequency >= source.frequency && !(is_english && &each != &source)) continue;
      const auto found = admixtures.find({each.word_class, source.word_class});
      const float ratio = found == admixtures.end() ? 0 : kMargin * found->second;
      if (!is_english) {
        if (each.frequency < std::min(ratio, kMostOfNeighbour) * source.frequency) each.weight = 0;
      } else if (source.frequency > 0 &&
                 each.frequency < std::max(std::clamp(ratio, kLeastEnglish, 1.0F) * source.frequency,
                                           std::min(kBarelyListed, 2 * source.frequency))) {
        each.frequency = each.weight = 0;
      }
    }
  }
}

}  // namespace

void clean_vocabulary(TrainingWords& vocabulary) {
  const Admixtures admixtures = measure_admixtures(vocabulary);
  std::vector<WordUse> names;
  for (size_t index = 0; index < vocabulary.words(); ++index) {
    const std::span word(&vocabulary.occurrences[vocabulary.starts[index]],
                         vocabulary.occurrences_of(index).size());
    if (word.size() == 1) continue;
    gather_name(word, vocabulary, names);
    drop_admixed(word, vocabulary, admixtures);
  }
  vocabulary.occurrences.insert(vocabulary.occurrences.end(), names.begin(), names.end());
}

}  // namespace textlite::languages

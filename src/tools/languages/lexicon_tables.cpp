#include <algorithm>
#include <cmath>
#include <numeric>

#include "device/langid/word_model.h"
#include "tools/languages/tables.h"

namespace textlite::languages {
namespace {

/// What a level adds to a logit: first in any text, then for a word alone.
constexpr std::array<float, langid::kBoostLevels> kBoosts = {
    0, -7,  -4,  -2.2, -1,  0.7, 1.3, 1.9, 2.5, 3.2, 4, 4.8, 5.8, 7,  9,  0,
    0, 0.7, 1.4, 2,    2.7, 3.4, 4,   4.7, 5.4, 6,   7, 8,   9,   10, 12, 0};
constexpr size_t kMostCorrections = 8;
constexpr float kLeastShare = 1e-6F;

/// For one of a script's classes.
struct Correction {
  size_t rival = 0;
  /// The fall in Kullback-Leibler divergence that it brings.
  float gain = 0;
  float boost = 0;
};

struct Slot {
  float worth = 0;
  int16_t key = 0;
  uint8_t word_class = 0;
  const WordUse* word = nullptr;
};

/// Of the half of kBoosts that starts at `first_level`.
int32_t nearest_level(float boost, int32_t first_level) {
  const auto levels = std::span(kBoosts).subspan(first_level, langid::kBoostLevels / 2);
  const auto nearest =
      std::ranges::min_element(levels, {}, [&](float each) { return std::abs(each - boost); });
  return first_level + static_cast<int32_t>(nearest - levels.begin());
}

float frequency_of(std::span<const WordUse> word) {
  float frequency = 0;
  for (const WordUse& each : word) frequency += each.frequency;
  return frequency;
}

void normalize_shares(std::vector<float>& shares) {
  const float total = std::accumulate(shares.begin(), shares.end(), 0.0F);
  for (float& share : shares) share /= total;
}

/// The few boosts that bring the guesses nearest to the shares, the most useful first.
void find_corrections(std::span<const float> shares, std::span<const float> guesses,
                      std::vector<Correction>& corrections) {
  constexpr float kLeastGain = 0.02F;
  constexpr float kNoticeable = 0.01F;
  corrections.clear();
  float wanted_rest = 1;
  float guessed_rest = 1;
  while (corrections.size() < kMostCorrections) {
    Correction best{shares.size(), kLeastGain};
    const float scale = wanted_rest / guessed_rest;
    for (size_t i = 0; i < shares.size(); ++i) {
      if (std::abs(shares[i] - guesses[i] * scale) < kNoticeable ||
          std::ranges::count(corrections, i, &Correction::rival) > 0)
        continue;
      const float wanted = std::clamp(shares[i] / wanted_rest, kLeastShare, 1 - kLeastShare);
      const float guessed = std::clamp(guesses[i] / guessed_rest, kLeastShare, 1 - kLeastShare);
      const float gain = wanted_rest * (wanted * std::log(wanted / guessed) +
                                        (1 - wanted) * std::log((1 - wanted) / (1 - guessed)));
      if (gain > best.gain) best = {i, gain};
    }
    if (best.rival == shares.size()) break;
    if (!corrections.empty()) best.gain = std::min(best.gain, corrections.back().gain);  // it needs those
    corrections.push_back(best);
    wanted_rest = std::max(wanted_rest - shares[best.rival], kLeastShare);
    guessed_rest = std::max(guessed_rest - guesses[best.rival], kLeastShare);
  }
  for (Correction& each : corrections) {
    each.boost = std::log(std::max(shares[each.rival], kLeastShare) / wanted_rest * guessed_rest /
                          std::max(guesses[each.rival], kLeastShare * kLeastShare));
  }
}

class LexiconBuilder {
 public:
  LexiconBuilder(const TrainingWords& vocabulary, const WordTables& tables, int64_t buckets)
      : vocabulary_(vocabulary), network_(tables), slots_(buckets * kLexiconSlots) {}

  const std::vector<Slot>& slots() const { return slots_; }

  void add(std::span<const WordUse> word, std::span<const uint16_t> codes) {
    frequency_ = frequency_of(word);
    if (frequency_ == 0) return;
    first_class_ = vocabulary_.classes_of(vocabulary_.classes[word[0].word_class].script).first;
    const int32_t script = network_.tables().class_scripts.data.as<int32_t>()[first_class_];
    const std::span guesses = network_.classify(codes, script, false);
    find_shares(word, guesses);
    find_corrections(shares_, guesses, corrections_);
    offer(word, codes, 0);
    if (std::ranges::none_of(word, &WordUse::stands_alone)) return;

    std::vector<float> corrected(guesses.begin(), guesses.end());
    for (const Correction& each : corrections_)
      corrected[each.rival] *= std::exp(kBoosts[nearest_level(each.boost, 0)]);
    normalize_shares(corrected);
    favour_large_languages(word);
    find_corrections(shares_, corrected, corrections_);
    offer(word, codes, langid::kBoostLevels / 2);
  }

  /// Fingerprints are short, so a correction may also hit another word. It goes if that costs more than it
  /// gains.
  void drop_collisions(std::span<const WordUse> word, std::span<const uint16_t> codes) {
    hashed_.hash(codes, network_.tables());
    for (Slot& slot : bucket()) {
      const bool hits = static_cast<uint32_t>(slot.key - hashed_.first_key()) < langid::kBoostLevels;
      if (hits && slot.word != word.data() && slot.worth < frequency_of(word)) slot = {};
    }
  }

 private:
  /// Of the word that was last hashed.
  std::span<Slot> bucket() {
    const auto buckets = static_cast<int32_t>(slots_.size() / kLexiconSlots);
    return {&slots_[size_t{hashed_.bucket(buckets)} * kLexiconSlots], kLexiconSlots};
  }

  /// Where a class's sources lack the word, the network says how likely it is there. It is believed more for
  /// a large language, whose words stray into the sources of others.
  void find_shares(std::span<const WordUse> word, std::span<const float> guesses) {
    constexpr float kBelief = 0.5F;
    constexpr float kBeliefIfLarge = 3.0F;
    shares_.resize(guesses.size());
    for (size_t i = 0; i < guesses.size(); ++i) {
      const WordClass& own = vocabulary_.classes[first_class_ + i];
      const float guess = (own.is_large ? kBeliefIfLarge : kBelief) * frequency_ * guesses[i];
      const float limit = own.kind == WordClass::Kind::Language ? own.unseen_frequency : kLeastShare;
      shares_[i] = guess * limit / (guess + limit);
    }
    for (const WordUse& each : word) shares_[each.word_class - first_class_] += each.frequency;
    normalize_shares(shares_);
  }

  /// A word alone is far more often a large language's greeting than a small one's pronoun. Large languages
  /// also borrow each other's greetings, so one where it is rarer gains less.
  void favour_large_languages(std::span<const WordUse> word) {
    constexpr float kStrength = 0.7F;
    float commonest = 0;
    for (const WordUse& each : word) commonest = std::max(commonest, each.stands_alone ? each.frequency : 0);
    for (const WordUse& each : word) {
      if (!each.stands_alone || commonest == 0) continue;
      const float size = vocabulary_.classes[each.word_class].size - kMiddlingSize;
      shares_[each.word_class - first_class_] *=
          std::max(std::exp(kStrength * size) * each.frequency / commonest, 1.0F);
    }
    normalize_shares(shares_);
  }

  /// A bucket keeps the corrections that are worth most.
  void offer(std::span<const WordUse> word, std::span<const uint16_t> codes, int32_t first_level) {
    if (!corrections_.empty()) hashed_.hash(codes, network_.tables());
    for (const Correction& each : corrections_) {
      const int32_t level = nearest_level(each.boost, first_level);
      Slot& weakest = *std::ranges::min_element(bucket(), {}, &Slot::worth);
      const float worth = each.gain * frequency_;
      if (kBoosts[level] == 0 || worth <= weakest.worth || first_class_ + each.rival > UINT8_MAX) continue;
      weakest = {worth, static_cast<int16_t>(hashed_.first_key() + level),
                 static_cast<uint8_t>(first_class_ + each.rival), word.data()};
    }
  }

  const TrainingWords& vocabulary_;
  langid::WordModel network_;
  std::vector<Slot> slots_;

  // Of the word at hand.
  size_t first_class_ = 0;
  float frequency_ = 0;
  std::vector<float> shares_;
  std::vector<Correction> corrections_;
  langid::HashedWord hashed_;
};

void store_lexicon(const std::vector<Slot>& slots, WordTables& tables) {
  tables.lexicon_keys = table_of(io::transformed(slots, &Slot::key), kLexiconSlots);
  tables.lexicon_classes = table_of(io::transformed(slots, &Slot::word_class), kLexiconSlots);
  tables.boosts = table_of(std::vector(kBoosts.begin(), kBoosts.end()));
}

}  // namespace

void fill_lexicon_tables(const TrainingWords& vocabulary, std::span<const uint16_t> codes, int64_t buckets,
                         Reporter& reporter, WordTables& tables) {
  store_lexicon(std::vector<Slot>(kLexiconSlots), tables);
  LexiconBuilder builder(vocabulary, tables, buckets);
  for (const auto pass : {&LexiconBuilder::add, &LexiconBuilder::drop_collisions}) {
    for (size_t index = 0; index < vocabulary.words(); ++index) {
      if (index % (1 << 16) == 0) reporter.poll();
      const std::span word = vocabulary.occurrences_of(index);
      (builder.*pass)(word, codes.subspan(word[0].first_letter, word[0].length));
    }
  }
  store_lexicon(builder.slots(), tables);
}

}  // namespace textlite::languages

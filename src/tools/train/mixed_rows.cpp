#include "tools/train/mixed_rows.h"

#include <algorithm>
#include <unordered_set>

#include "tools/train/random.h"
#include "tools/train/validation.h"

namespace textlite::train {
namespace {

constexpr int kWordsInMixedRow = 6;
constexpr size_t kMixedRowsForWord = 3;
constexpr size_t kMostMixedRows = 50'000;
/// Anything longer is a link, or a sentence in a script without spaces.
constexpr size_t kLongestMixedWord = 40;

struct WordSupply {
  /// With their repeats.
  std::vector<std::string_view> running;
  std::vector<std::string_view> distinct;

  WordSupply(const Corpus& corpus, const Rows& rows) {
    std::unordered_set<std::string_view> seen;
    for (const uint32_t row : rows) {
      for (std::string_view rest = corpus.texts[row]; !rest.empty();) {
        const std::string_view word = io::trim(io::take_part(rest, ' '));
        if (word.empty() || word.size() > kLongestMixedWord) continue;
        running.push_back(word);
        if (seen.insert(word).second) distinct.push_back(word);
      }
    }
  }

  /// Half of its words are rare ones, about which the rows say least.
  std::string draw_text(Random& random) const {
    std::string text;
    for (int i = 0; i < kWordsInMixedRow; ++i) {
      const std::vector<std::string_view>& words = random.chance(0.5F) ? running : distinct;
      text.append(i > 0 ? " " : "").append(words[random.below(words.size())]);
    }
    return text;
  }
};

/// The rows that each fold leaves out of its training, and last those that none does.
std::vector<Rows> rows_by_fold(const Corpus& corpus, const std::vector<Fold>& folds) {
  std::vector<Rows> piles(folds.size() + 1);
  for (const uint32_t row : corpus.all_rows()) {
    const auto fold = std::ranges::find_if(
        folds, [&](const Fold& each) { return !std::ranges::binary_search(each.training, row); });
    piles[fold - folds.begin()].push_back(row);
  }
  return piles;
}

}  // namespace

void add_mixed_rows(Corpus& corpus, uint64_t seed, Reporter& reporter) {
  const uint64_t wanted =
      std::min(kMixedRowsForWord * WordSupply(corpus, corpus.all_rows()).distinct.size(), kMostMixedRows);
  Random random(seed);
  std::vector<std::string> texts;
  Rows sources;
  // Words are mixed only within a pile, so that held-out words never train the model that is scored on them.
  for (const Rows& pile : rows_by_fold(corpus, make_folds(corpus, seed, reporter))) {
    const WordSupply words(corpus, pile);
    if (words.distinct.empty()) continue;
    for (uint64_t left = wanted * pile.size() / corpus.texts.size(); left > 0; --left) {
      texts.push_back(words.draw_text(random));
      sources.push_back(pile[0]);
    }
  }
  std::ranges::move(texts, std::back_inserter(corpus.texts));
  corpus.mixed_from = std::move(sources);
}

}  // namespace textlite::train

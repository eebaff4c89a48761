#pragma once

#include "tools/train/answers.h"
#include "tools/train/character_features.h"

namespace textlite::train {

/// An n-gram model's closeness: the share of a text's n-grams that were seen under the label that it gets.
/// The n-grams are kept in a Bloom filter for each label, and those are the columns of one table of bits.
class Coverage {
 public:
  static constexpr ThresholdBounds kBounds = {.lowest = -6, .untested = -3.5F};

  /// An empty one, of the size that suits the corpus and a file of `max_bytes`.
  Coverage(const Corpus& corpus, const CharacterTarget& target, int64_t max_bytes);

  /// Forgets all other rows.
  void learn(Rows rows);

  /// Appends the closeness of the next `count` rows.
  void measure(const Answers& answers, size_t count, HeldOut& held_out) const;
  TensorId add_to(GraphBuilder& graph, TensorId ids, TensorId shares) const;

 private:
  const Corpus& corpus_;
  /// Labels share filters only where there are very many.
  int32_t filters_;
  std::shared_ptr<const Features> features_;
  GroupTable bits_;
  /// For each label, the share of its filter that is set, and so of any text's n-grams that seem to be seen.
  std::vector<float> loads_;
};

}  // namespace textlite::train

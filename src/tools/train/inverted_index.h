#pragma once

#include "tools/train/character_features.h"

namespace textlite::train {

/// A classifier for very many labels, which short vectors cannot keep apart. Each n-gram lists the labels
/// that it speaks for, with a weight from TF-IDF, and a text's logits are the sums of those.
class InvertedIndex final : public NGramModel {
 public:
  static constexpr int64_t kBucketBytes = sizeof(int32_t);
  static constexpr int64_t kPostingBytes = sizeof(int16_t) + sizeof(uint8_t);

  /// A posting's weight is its n-gram's rarity, times the label's rows that have it to one power, over the
  /// length of the label's centroid to another.
  struct Weighting {
    float rows_power = 0;
    float length_power = 0;
  };

  /// Keeps the `most_postings` that tell most.
  InvertedIndex(const std::shared_ptr<const CharacterFeatures>& features, const Objective& objective,
                const Rows& rows, int64_t most_postings, Weighting weighting);

  void write_logits(const std::vector<std::string>& texts, std::span<const uint32_t> rows,
                    float* logits) const override;
  TensorId add_logits(GraphBuilder& graph, TensorId ids) const override;
  void rescale(const TemperatureScaling& calibration) override;
  int32_t outputs() const override { return static_cast<int32_t>(bias_.size()); }

 private:
  const CharacterFeatures& characters_;
  /// For each group, where its buckets start among those of all groups.
  std::vector<int32_t> first_buckets_;
  /// For each bucket, where its postings start; and then where the last ends. Posting 0 has no weight.
  std::vector<int32_t> starts_;
  std::vector<int16_t> labels_ = {0};
  std::vector<uint8_t> weights_ = {0};
  float scale_ = 1;
  std::vector<float> bias_;
};

}  // namespace textlite::train

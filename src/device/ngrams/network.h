#pragma once

#include <span>
#include <vector>

#include "device/ngrams/matrix.h"

namespace textlite::ngrams {

/// A table that `features` consecutive features look their rows up in.
struct EmbeddingTable {
  Matrix matrix;
  int32_t features = 1;
};

/// outputs = bias + inputs x weights
struct DenseLayer {
  Matrix weights;  // inputs x outputs, Float32 or BFloat16
  Matrix bias;     // outputs x 1, Float32
};

/// A small feed-forward network, read in place. Each feature is a weighted sum of table rows; laid end to
/// end, they go through layers with ReLU between them. Safe to share between threads.
class Network {
 public:
  /// The vectors between layers. Reuse one on each thread, and nothing is allocated.
  struct Scratch {
    std::vector<float> values;
    std::vector<WeightedRow> inputs;
  };

  /// Throws ErrorCode::Damaged, naming the matrix, unless all are valid and fit one another.
  Network(std::vector<EmbeddingTable> tables, std::vector<DenseLayer> layers);

  std::span<const EmbeddingTable> tables() const { return tables_; }
  std::span<const DenseLayer> layers() const { return layers_; }
  std::span<const DenseLayer> hidden_layers() const { return layers().first(layers_.size() - 1); }
  const DenseLayer& softmax_layer() const { return layers_.back(); }
  size_t feature_count() const { return feature_count_; }
  size_t label_count() const { return softmax_layer().weights.columns; }

  /// `features` has the rows of each feature, in the tables' order. The result lives in `scratch`.
  std::span<const float> logits(std::span<const std::vector<WeightedRow>> features, Scratch& scratch) const;

 private:
  std::vector<EmbeddingTable> tables_;
  std::vector<DenseLayer> layers_;
  size_t feature_count_ = 0;
};

}  // namespace textlite::ngrams

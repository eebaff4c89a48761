#pragma once

#include <map>

#include "tools/export/attention_bias.h"

namespace textlite::exporter {

/// Builds the self-attention of each layer. What the layers share is built once, by the constructor.
class AttentionBuilder {
 public:
  AttentionBuilder(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens);

  /// Up to the output projection, which gives `width` channels.
  TensorId build(const Blocks& blocks, const LayerSpec& layer, TensorId query_key_input, TensorId value_input,
                 int32_t width) const;

 private:
  enum Projection { kQuery, kKey, kValue };

  /// Both are [1, T, 1, head size]. The first half of the sines is negated.
  struct RopeTables {
    TensorId cosines;
    TensorId sines;
  };

  RopeTables make_rope_tables(const Blocks& blocks, RopeFrequencies rope) const;
  bool is_rotated(const LayerSpec& layer, Projection projection) const;
  std::vector<int32_t> pairs_as_halves() const;
  TensorId project(const Blocks& blocks, const LayerSpec& layer, Projection projection, TensorId input) const;
  TensorId split_heads(const Blocks& blocks, const LayerSpec& layer, Projection projection,
                       TensorId value) const;
  TensorId attend(const Blocks& blocks, const LayerSpec& layer, TensorId queries, TensorId keys,
                  TensorId values) const;

  const AttentionSpec& spec_;
  const Tokens& tokens_;
  std::vector<TensorId> shared_biases_;
  TensorId padding_bias_;
  std::map<int32_t, TensorId> window_biases_;
  std::map<RopeFrequencies, RopeTables> rope_tables_;
  std::optional<DisentangledBiases> disentangled_;
};

}  // namespace textlite::exporter

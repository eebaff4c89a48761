#pragma once

#include <map>

#include "tools/export/score_biases.h"

namespace textlite::exporter {

/// Builds the self-attention of each layer. What the layers share is built once, by the constructor.
class Attention {
 public:
  Attention(const Blocks& blocks, const EncoderSpec& spec, const Tokens& tokens);

  /// Up to the output layer, which gives `width` channels. Queries and keys read `asking`, and values
  /// `telling`.
  TensorId build(const Blocks& blocks, const LayerSpec& layer, TensorId asking, TensorId telling,
                 int32_t width) const;

 private:
  enum Role { kQuery, kKey, kValue };

  /// Both are [1, T, 1, head size]. The first half of the sines is negated.
  struct Rotation {
    TensorId cosines;
    TensorId sines;
  };

  Rotation make_rotation(const Blocks& blocks, float base) const;
  bool is_rotated(const LayerSpec& layer, Role role) const;
  std::vector<int32_t> pairs_as_halves() const;
  TensorId project(const Blocks& blocks, const LayerSpec& layer, Role role, TensorId input) const;
  TensorId split_heads(const Blocks& blocks, const LayerSpec& layer, Role role, TensorId value) const;
  TensorId attend(const Blocks& blocks, const LayerSpec& layer, TensorId queries, TensorId keys,
                  TensorId values) const;

  const AttentionSpec& spec_;
  const Tokens& tokens_;
  std::vector<TensorId> shared_biases_;
  TensorId padding_bias_;
  std::map<int32_t, TensorId> window_biases_;
  std::map<float, Rotation> rotations_;
  std::optional<DisentangledBiases> disentangled_;
};

}  // namespace textlite::exporter

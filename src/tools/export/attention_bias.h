#pragma once

#include "tools/export/tokens.h"

/// Attention masks and position biases: what is added to attention scores [B, heads, T, T] before the
/// softmax. Below, i is the query's position and j the key's.
namespace textlite::exporter {

/// [B, 1, 1, T]: hides padding.
TensorId padding_bias(const Blocks& blocks, const Tokens& tokens);

/// [1, 1, T, T]: hides keys that are more than `window` away.
TensorId window_bias(const Blocks& blocks, const Tokens& tokens, int32_t window);

/// [1, heads, T, T]: a learned bias for each head and each bucket of distances.
TensorId distance_bias(const Blocks& blocks, const Tokens& tokens, const AttentionSpec& attention);

/// Two of [B, 1, T, T], with which full attention gives block-sparse attention's result.
std::vector<TensorId> block_sparse_biases(const Blocks& blocks, const Tokens& tokens,
                                          const BlockSparsitySpec& spec);

/// The scores between contents and relative positions. Each layer multiplies its queries, or keys, by a
/// vector for each of the 2T distances from -T to T - 1, and then picks for each pair (i, j) the product
/// at i - j.
class DisentangledBiases {
 public:
  DisentangledBiases(const Blocks& blocks, const Tokens& tokens, const EncoderSpec& spec,
                     const DisentangledSpec& relative);

  /// Up to two of [B, heads, T, T], times `scale`. Queries and keys are [B, T, heads * head size].
  std::vector<TensorId> build(const Blocks& layer, TensorId queries, TensorId keys, float scale) const;

 private:
  TensorId term(const Blocks& layer, TensorId contents, Linear projection, TensorId picks, float scale) const;

  const AttentionSpec& attention_;
  const DisentangledSpec& relative_;
  TensorId table_;
  TensorId table_rows_;   // [2T]: the table's row for each distance
  TensorId query_picks_;  // [T, T]: where pair (i, j) lies among a head's T * 2T products with queries
  TensorId key_picks_;    // the same for keys
};

}  // namespace textlite::exporter

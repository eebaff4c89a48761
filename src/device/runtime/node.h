#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/graph/op_table.h"
#include "device/kernels/elementwise.h"
#include "device/kernels/key_band.h"

namespace textlite {

/// What a node does, and what its inputs are.
enum class NodeKind {
  /// An operator as the file has it.
  Plain,
  /// FULLY_CONNECTED or CONV_2D: the input, then weights, bias and residual for each output.
  Linear,
  /// The input, a scale and an optional shift, over the last axis. RMSNorm too.
  LayerNorm,
  /// [batch, tokens, heads, size], then cosines and sines as [1, tokens, 1, size]: the input times the first,
  /// plus the input with its halves swapped times the second.
  Rope,
  /// Queries, keys and values as [batch, tokens, heads, size], then what is added to the scores: the
  /// biases, and the distances and picks of each relative term.
  Attention,
  /// Takes each text's first row out of the packed rows, which lie along `options.axis`.
  FirstRows,
  /// A text, then an optional index, codes and a codebook for each of NGramHash's groups.
  NGramEmbedding,
  /// Character ids, then the constants that `HashedOperand` lists.
  HashedEmbedding,
};

/// The inputs of NodeKind::HashedEmbedding. fusion/hashed_embeddings.cpp shows what each is.
enum class HashedOperand { Ids, Codes, Factors, Lasts, Sizes, Offsets, Index, RowOffsets, Table, Codebook };

/// A relative position term of attention's scores: each query, or key, times a vector for the distance.
struct RelativeTerm {
  bool of_keys = false;
  float factor = 1;
};

/// An operator, or several fused into one.
struct Node : Operator {
  static constexpr size_t kLinearOperands = 3;
  static constexpr size_t kFirstBias = 3;
  static constexpr size_t kMaxBiases = 4;

  NodeKind kind = NodeKind::Plain;

  /// Linear: a function applied to every output, in place of `options.activation`.
  std::optional<kernels::Unary> function;
  /// Linear: it has two layers and one output, which is `function` of the first times the second.
  bool is_gated = false;
  /// LayerNorm. RMSNorm does not centre.
  float epsilon = 0;
  bool centres = true;
  /// Attention: the factors of the scores and of each bias.
  float scale = 1;
  std::vector<float> bias_factors;
  std::vector<RelativeTerm> relative_terms;
  /// Attention: the biases that only hide keys by their distance.
  std::vector<kernels::KeyBand> masks;
  /// Attention: so many query heads in a row read one head of the keys and values.
  int32_t group = 1;
  /// Attention: the layer after it rounds its result to 8 bits.
  bool is_rounded_after = false;
  /// Attention: it is a step of the packed encoder.
  bool is_packed = false;
  /// Attention: its queries and its output hold one row for each text.
  bool first_query_only = false;

  TensorId weights(size_t layer) const { return input(1 + layer * kLinearOperands); }
  TensorId bias(size_t layer) const { return input(2 + layer * kLinearOperands); }
  TensorId residual(size_t layer) const { return input(3 + layer * kLinearOperands); }
  bool has_constant_weights(const Graph& graph) const {
    return graph.tensors[weights(0)].is_constant() &&
           (bias(0) == kNoTensor || graph.tensors[bias(0)].is_constant());
  }

  /// Only the shape changes, so the output can share the input's memory.
  bool is_alias() const {
    return is_plain(OpCode::Reshape) || is_plain(OpCode::Squeeze) || is_plain(OpCode::ExpandDims);
  }
  bool is_plain(OpCode plain_code) const { return kind == NodeKind::Plain && code == plain_code; }

  /// For messages and profiles.
  std::string name() const {
    if (kind == NodeKind::LayerNorm) return "fused layer norm";
    if (kind == NodeKind::Rope) return "fused RoPE";
    if (kind == NodeKind::Attention) return "fused attention";
    if (kind == NodeKind::FirstRows) return "first tokens";
    const bool embeds = kind == NodeKind::NGramEmbedding || kind == NodeKind::HashedEmbedding;
    return embeds ? "fused n-gram embedding" : operator_name(*this);
  }
};

}  // namespace textlite

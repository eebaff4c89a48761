#pragma once

#include <optional>
#include <vector>

#include "device/graph/graph.h"
#include "device/kernels/elementwise.h"

namespace textlite {

/// What a node does, and what its inputs are.
enum class NodeKind {
  /// An operator as the file has it.
  Plain,
  /// FULLY_CONNECTED or CONV_2D: the input, then weights, bias and addend for each output.
  Linear,
  /// The input, a scale and an optional shift, over the last axis.
  LayerNorm,
  /// Queries, keys and values as [batch, tokens, heads, size], then what is added to the scores: the
  /// biases, and the distances and picks of each relative term.
  Attention,
  /// Takes each text's first row out of the packed rows, which lie along `options.axis`.
  FirstRows,
  /// A text, then an optional index, codes and a codebook for each of NGramHash's groups.
  NGramEmbedding,
};

/// A part of attention's scores: each query, or each key, times a vector for its distance to the other.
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
  /// LayerNorm.
  float epsilon = 0;
  /// Attention: the factors of the scores and of each bias.
  float scale = 1;
  std::vector<float> bias_factors;
  std::vector<RelativeTerm> relative_terms;
  /// Attention: its queries and its output hold one row for each text.
  bool first_query_only = false;

  TensorId weights(size_t layer) const { return input(1 + layer * kLinearOperands); }
  TensorId bias(size_t layer) const { return input(2 + layer * kLinearOperands); }
  TensorId addend(size_t layer) const { return input(3 + layer * kLinearOperands); }
  bool has_constant_weights(const Graph& graph) const {
    return graph.tensors[weights(0)].is_constant() &&
           (bias(0) == kNoTensor || graph.tensors[bias(0)].is_constant());
  }

  /// Only the shape changes, so the output can share the input's memory.
  bool is_alias() const {
    return kind == NodeKind::Plain &&
           (code == OpCode::Reshape || code == OpCode::Squeeze || code == OpCode::ExpandDims);
  }
};

std::string node_name(const Node& node);

}  // namespace textlite

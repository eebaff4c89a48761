#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/graph/graph_editor.h"
#include "device/runtime/node.h"

namespace textlite {

/// A graph on its way to a schedule, with the look-ups that patterns need. A pass edits nodes in place, and
/// then calls `tidy`.
class Draft {
 public:
  explicit Draft(const Graph& source);

  /// The tensors, inputs and outputs. Its operators have moved to `nodes`.
  Graph graph;
  std::vector<Node> nodes;

  const Tensor& tensor(TensorId id) const { return graph.tensors[id]; }
  const Shape& shape(TensorId id) const { return graph.tensors[id].shape; }
  TensorId add_tensor(Tensor tensor);

  /// Whether `shape` was worked out from the inputs, and not just taken from the file.
  bool shape_is_sure(TensorId id) const { return sure_[id]; }
  void set_sure_shape(TensorId id, const Shape& shape);

  /// Drops the nodes that no output needs, and renews the look-ups.
  void tidy();

  Node* producer(TensorId id);
  /// The producer, if it is a plain operator with this code and no fused activation.
  Node* producer(TensorId id, OpCode code);
  /// Indexes into `nodes`, once each.
  std::span<const int> consumers(TensorId id) const { return links_.consumers(id); }
  bool is_output(TensorId id) const { return links_.is_output(id); }
  bool has_one_use(TensorId id) const { return consumers(id).size() == 1 && !is_output(id); }
  /// The one node that uses the tensor, if it is a plain operator with this code.
  Node* only_consumer(TensorId id, OpCode code);

  bool is_float(TensorId id) const { return tensor(id).type == DType::Float32; }
  /// The value of a float constant with one element.
  std::optional<float> scalar(TensorId id) const;
  /// The values of an int32 constant; none for any other tensor.
  std::span<const int32_t> integers(TensorId id) const;

 private:
  std::vector<bool> sure_;
  Connections links_;
};

/// The operand of a binary operator that is not `known`.
inline TensorId other_operand(const Node& node, TensorId known) {
  return node.inputs[0] == known ? node.inputs[1] : node.inputs[0];
}

}  // namespace textlite

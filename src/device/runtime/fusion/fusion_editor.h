#pragma once

#include <optional>
#include <span>
#include <vector>

#include "device/base/function_ref.h"
#include "device/graph/graph_editor.h"
#include "device/runtime/node.h"

namespace textlite {

/// The shapes of a node's outputs, and its cost in multiply-adds as `repeated_work` counts them.
struct NodeShapes {
  std::vector<Shape> outputs;
  double work = 0;
};

/// The graph editor for the runtime's passes. It takes the graph's operators as nodes, which may be fused
/// ones. A pass edits them in place, and then calls `refresh`.
class FusionEditor : public GraphEditor {
 public:
  explicit FusionEditor(Graph& graph);

  std::vector<Node> nodes;

  /// Drops the nodes that no output needs, and renews the look-ups.
  void refresh();
  /// Offers `fuse` each plain operator with this code, refreshes, and returns how many it took.
  int fuse_each(OpCode code, FunctionRef<bool(Node&)> fuse);

  /// None where the shape rule needs a value that only a run gives.
  std::optional<NodeShapes> shapes_of(const Node& node) const;
  /// Applies the shape rules from the inputs on. Throws if a graph with fixed inputs breaks one.
  void propagate_shapes();
  /// Whether `shape` follows from the inputs, and was not just taken from the file.
  bool shape_is_inferred(TensorId id) const { return id >= std::ssize(inferred_) || inferred_[id]; }

  Node* producer(TensorId id);
  /// The producer, if it is a plain operator with this code and no fused activation.
  Node* producer(TensorId id, OpCode code);
  /// Indexes into `nodes`, once each.
  std::span<const int> consumers(TensorId id) const { return links_.consumers(id); }
  bool is_output(TensorId id) const { return links_.is_output(id); }
  bool has_one_use(TensorId id) const { return consumers(id).size() == 1 && !is_output(id); }
  /// The one node that uses the tensor, if it is a plain operator with this code.
  Node* only_consumer(TensorId id, OpCode code);

 private:
  /// For the tensors of the file. Those that a pass adds have their true shapes.
  std::vector<bool> inferred_;
  Connections links_;
};

/// The operand of a binary operator that is not `known`.
inline TensorId other_operand(const Node& node, TensorId known) {
  return node.inputs[0] == known ? node.inputs[1] : node.inputs[0];
}

}  // namespace textlite

#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "device/graph/model_file.h"

namespace textlite {

/// Rewrites a graph in one sweep: take its operators, and emit each again, changed or with others around it.
class GraphEditor {
 public:
  explicit GraphEditor(Graph& graph) : graph_(graph) {}

  std::vector<Operator> take_operators() { return std::exchange(graph_.operators, {}); }
  void emit(Operator op) { graph_.operators.push_back(std::move(op)); }
  /// Returns `output`.
  TensorId emit(OpCode code, std::vector<TensorId> inputs, TensorId output, const Options& options = {});

  /// Valid until the next tensor is made.
  Tensor& operator[](TensorId id) { return graph_.tensors[id]; }
  const Tensor& operator[](TensorId id) const { return graph_.tensors[id]; }
  Graph& graph() const { return graph_; }

  const Shape& shape(TensorId id) const { return graph_.tensors[id].shape; }
  bool is_float(TensorId id) const { return graph_.tensors[id].type == DType::Float32; }
  /// The value of a float constant with one element.
  std::optional<float> scalar_of(TensorId id) const;
  /// The values of an int32 constant; none for any other tensor.
  std::span<const int32_t> integers_of(TensorId id) const;

  /// A new tensor with the shape of `model`, and neither data nor quantization.
  TensorId like(TensorId model, std::string_view suffix, DType type = DType::Float32);
  /// The same with other dimensions, as stored and with -1 for the free ones.
  TensorId reshaped(TensorId model, std::string_view suffix, DType type, const Shape& stored,
                    const Shape& signature);
  /// As `like`, with 1 for the last dimension.
  TensorId row_summary(TensorId model, std::string_view suffix, DType type = DType::Float32);

  TensorId constant(std::string name, DType type, const Shape& shape, Bytes data);
  TensorId integers(std::string name, std::vector<int32_t> values);
  TensorId floats(std::string name, std::vector<float> values);
  /// Gives a tensor this value, whether it had another or was computed.
  void set_constant(TensorId id, const Shape& shape, Bytes data);

 private:
  Graph& graph_;
};

inline const Shape& signature_of(const Tensor& tensor) {
  return tensor.signature ? *tensor.signature : tensor.shape;
}

inline bool is_float_constant(const Tensor& tensor) {
  return tensor.type == DType::Float32 && tensor.is_constant() && !tensor.is_variable;
}

/// The producer and consumers of each tensor, as indexes into a list of operators. It is a snapshot: make
/// another after an edit.
class Connections {
 public:
  explicit Connections(const Graph& graph) : Connections(graph, graph.operators) {}
  /// For operators that are kept apart from the graph, or are of a derived type.
  template <typename Op>
  Connections(const Graph& graph, const std::vector<Op>& operators) : links_(graph.tensors.size()) {
    for (int index = 0; index < std::ssize(operators); ++index) connect(operators[index], index);
    for (const TensorId id : graph.outputs) links_[id].is_output = true;
  }

  /// -1 for an input, a constant or kNoTensor.
  int producer(TensorId id) const { return links_of(id).producer; }
  /// In order, and once each.
  std::span<const int> consumers(TensorId id) const { return links_of(id).consumers; }
  /// How many operands are this tensor: x * x reads x twice.
  int reads(TensorId id) const { return links_of(id).reads; }
  bool is_output(TensorId id) const { return links_of(id).is_output; }

 private:
  struct TensorLinks {
    int producer = -1;
    std::vector<int> consumers;
    int reads = 0;
    bool is_output = false;
  };

  void connect(const Operator& op, int index);
  /// A tensor that was added after the snapshot has none.
  const TensorLinks& links_of(TensorId id) const {
    return static_cast<size_t>(id) < links_.size() ? links_[id] : none_;
  }

  std::vector<TensorLinks> links_;
  TensorLinks none_;
};

/// Dead code elimination: removes the operators that none of the graph's outputs needs.
template <typename Op>
void drop_unused_operators(const Graph& graph, std::vector<Op>& operators) {
  std::vector<bool> needed(graph.tensors.size());
  for (const TensorId id : graph.outputs) needed[id] = true;
  const auto is_needed = [&](TensorId id) -> bool { return id != kNoTensor && needed[id]; };
  for (auto op = operators.rbegin(); op != operators.rend(); ++op) {
    if (std::ranges::none_of(op->outputs, is_needed)) {
      op->outputs.clear();
      continue;
    }
    for (const TensorId id : op->inputs) {
      if (id != kNoTensor) needed[id] = true;
    }
  }
  std::erase_if(operators, [](const Op& op) { return op.outputs.empty(); });
}

/// Removes the tensors that nothing refers to. The others keep their order, which MediaPipe relies on.
void drop_unused_tensors(ModelFile& model);

/// Both of these, for a graph that is in no model yet. Its inputs stay.
Graph pruned(Graph graph);

}  // namespace textlite

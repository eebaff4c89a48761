#pragma once

#include <string>
#include <utility>
#include <vector>

#include "device/graph/model_file.h"

namespace textlite::quantize {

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

 private:
  Graph& graph_;
};

inline const Shape& signature_of(const Tensor& tensor) {
  return tensor.signature ? *tensor.signature : tensor.shape;
}

inline bool is_float_constant(const Tensor& tensor) {
  return tensor.type == DType::Float32 && tensor.is_constant() && !tensor.is_variable;
}

/// Which operators write and read each tensor, by their index.
struct Connections {
  explicit Connections(const Graph& graph);

  std::vector<int> producer;  // -1 for an input or a constant
  std::vector<std::vector<int>> consumers;
  std::vector<bool> is_output;
};

/// Removes the tensors that nothing refers to. The others keep their order, which MediaPipe relies on.
void drop_unused_tensors(ModelFile& model);

}  // namespace textlite::quantize

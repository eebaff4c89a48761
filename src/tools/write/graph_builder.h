#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/base/function_ref.h"
#include "device/graph/graph_editor.h"

namespace textlite {

/// Builds a Graph one operator at a time. The shape rules size every result, so a wrong graph fails where it
/// is built. Results are named after the current scope and their operator: "layer.0/attention/SOFTMAX".
class GraphBuilder {
 public:
  /// Adds one level to the names of the tensors that are made while it lives.
  class Scope {
   public:
    Scope(GraphBuilder& builder, std::string_view name);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { builder_.scope_.resize(outer_size_); }

   private:
    GraphBuilder& builder_;
    size_t outer_size_;
  };

  /// Callers may resize `free_axis`. Add the inputs first: MediaPipe needs them to be tensors 0, 1, 2.
  TensorId input(std::string name, DType type, Shape shape, std::optional<int> free_axis = {});
  void output(std::string name, TensorId value);

  TensorId constant(std::string name, DType type, Shape shape, Bytes data);
  /// Named within the current scope.
  TensorId values(std::string_view name, DType type, Shape shape, Bytes data);
  TensorId floats(std::string_view name, Shape shape, std::vector<float> values);
  TensorId scalar(float value);
  TensorId integer(int32_t value);
  /// One-dimensional, and shared between its users.
  TensorId integers(const std::vector<int32_t>& values);

  /// Any builtin operator with one result, whose type is the first input's unless `type` is given.
  TensorId apply(OpCode code, std::vector<TensorId> inputs, Options options = {},
                 std::optional<DType> type = {});
  /// An operator that has no shape rule, such as a custom one. The caller describes its results.
  std::vector<TensorId> apply_opaque(Operator op, std::vector<Tensor> results);

  TensorId add(TensorId left, TensorId right) { return apply(OpCode::Add, {left, right}); }
  TensorId sub(TensorId left, TensorId right) { return apply(OpCode::Sub, {left, right}); }
  TensorId mul(TensorId left, TensorId right) { return apply(OpCode::Mul, {left, right}); }
  TensorId cast(TensorId value, DType type);
  /// `dimensions` may hold one -1.
  TensorId reshape(TensorId value, const std::vector<int32_t>& dimensions);
  TensorId transpose(TensorId value, const std::vector<int32_t>& order);
  /// The indexes from `begin` up to `end` of one axis, and the whole of the others. `end` may lie past the
  /// axis.
  TensorId slice(TensorId value, int axis, int32_t begin, int32_t end);
  TensorId concatenate(std::vector<TensorId> values, int axis);
  /// MEAN, SUM, REDUCE_MAX and their like, along one axis.
  TensorId reduce(OpCode code, TensorId value, int axis, bool keep_dims);
  /// Keeps the input's rank. `weights` are [out, in]; `bias` may be kNoTensor.
  TensorId fully_connected(TensorId value, TensorId weights, TensorId bias,
                           Activation activation = Activation::None);

  /// Valid until the next tensor is made.
  Tensor& tensor(TensorId id) { return graph_.tensors[id]; }
  Shape shape(TensorId id) const { return graph_.tensors[id].shape; }

  Graph finish() &&;

 private:
  TensorId record(Tensor tensor, const Shape& resized_shape);
  std::string scoped_name(std::string_view name);

  Graph graph_;
  /// Each tensor's shape had the free axes another length. Where it differs, the signature gets -1.
  std::vector<Shape> resized_shapes_;
  std::string scope_;
  std::map<std::string, int> name_uses_;
  std::map<std::vector<int32_t>, TensorId> integer_lists_;
};

/// The shapes of the operator's outputs if its inputs had those of `shape_of`. None where only a run can
/// tell. Throws if the inputs do not fit together.
std::vector<Shape> output_shapes(const Graph& graph, const Operator& op,
                                 FunctionRef<Shape(TensorId)> shape_of);

/// Gives the tensor its stored shape, and a signature with -1 wherever the `resized` one differs.
void set_shape(Tensor& tensor, const Shape& stored, const Shape& resized);

/// A model of one graph, with a signature that names its inputs and outputs as the graph does.
ModelFile model_of(Graph graph, std::string signature_key = "serving_default");

}  // namespace textlite

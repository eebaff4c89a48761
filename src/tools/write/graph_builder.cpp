#include "tools/write/graph_builder.h"

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/graph/shape_rules.h"

namespace textlite {

std::vector<Shape> output_shapes(const Graph& graph, const Operator& op,
                                 FunctionRef<Shape(TensorId)> shape_of) {
  std::vector<TensorView> views(op.inputs.size());
  std::vector<const TensorView*> operands(op.inputs.size());
  for (size_t index = 0; index < op.inputs.size(); ++index) {
    if (op.inputs[index] == kNoTensor) continue;
    views[index] = view_of(graph.tensors[op.inputs[index]]);
    views[index].shape = shape_of(op.inputs[index]);
    operands[index] = &views[index];
  }
  std::vector<Shape> shapes(op.outputs.size());
  if (!infer_shapes(op, operands, shapes)) shapes.clear();
  return shapes;
}

void set_shape(Tensor& tensor, const Shape& stored, const Shape& resized) {
  tensor.shape = stored;
  if (resized == stored) return;
  tensor.signature = stored;
  for (int axis = 0; axis < stored.rank(); ++axis) {
    if (resized[axis] != stored[axis]) (*tensor.signature)[axis] = -1;
  }
}

GraphBuilder::Scope::Scope(GraphBuilder& builder, std::string_view name)
    : builder_(builder), outer_size_(builder.scope_.size()) {
  builder.scope_.append(name).push_back('/');
}

TensorId GraphBuilder::record(Tensor tensor, const Shape& resized_shape) {
  set_shape(tensor, tensor.shape, resized_shape);
  resized_shapes_.push_back(resized_shape);
  return graph_.add(std::move(tensor));
}

std::string GraphBuilder::scoped_name(std::string_view name) {
  std::string whole = scope_ + std::string(name);
  const int earlier_uses = name_uses_[whole]++;
  return earlier_uses == 0 ? whole : fmt::format("{}_{}", whole, earlier_uses);
}

TensorId GraphBuilder::input(std::string name, DType type, Shape shape, std::optional<int> free_axis) {
  Shape resized = shape;
  if (free_axis) resized[*free_axis] += shape[*free_axis] > 1 ? -1 : 1;
  graph_.inputs.push_back(record({.name = std::move(name), .type = type, .shape = shape}, resized));
  return graph_.inputs.back();
}

void GraphBuilder::output(std::string name, TensorId value) {
  graph_.tensors[value].name = std::move(name);
  graph_.outputs.push_back(value);
}

TensorId GraphBuilder::constant(std::string name, DType type, Shape shape, Bytes data) {
  return record({.name = std::move(name), .type = type, .shape = shape, .data = std::move(data)}, shape);
}

TensorId GraphBuilder::values(std::string_view name, DType type, Shape shape, Bytes data) {
  return constant(scoped_name(name), type, shape, std::move(data));
}

TensorId GraphBuilder::floats(std::string_view name, Shape shape, std::vector<float> values) {
  return constant(scoped_name(name), DType::Float32, shape, Bytes::own(std::move(values)));
}

TensorId GraphBuilder::scalar(float value) { return floats("scalar", {}, {value}); }

TensorId GraphBuilder::integer(int32_t value) {
  return constant(scoped_name("integer"), DType::Int32, {}, Bytes::own(std::vector{value}));
}

TensorId GraphBuilder::integers(const std::vector<int32_t>& values) {
  const auto [entry, is_new] = integer_lists_.try_emplace(values);
  if (is_new) {
    const Shape shape{static_cast<int32_t>(values.size())};
    entry->second = constant(scoped_name("integers"), DType::Int32, shape, Bytes::own(values));
  }
  return entry->second;
}

TensorId GraphBuilder::apply(OpCode code, std::vector<TensorId> inputs, Options options,
                             std::optional<DType> type) {
  Tensor result{.name = scoped_name(name_of(code)), .type = type.value_or(graph_.tensors[inputs[0]].type)};
  Operator op{.code = code,
              .inputs = std::move(inputs),
              .outputs = {static_cast<TensorId>(graph_.tensors.size())},
              .options = std::move(options)};
  const Shape resized = in_context(result.name, [&] {
    const auto stored = output_shapes(graph_, op, [&](TensorId id) { return shape(id); });
    if (stored.empty()) fail(ErrorCode::Unsupported, "the result's shape would be known only while running");
    result.shape = stored[0];
    return output_shapes(graph_, op, [&](TensorId id) { return resized_shapes_[id]; }).at(0);
  });
  graph_.operators.push_back(std::move(op));
  return record(std::move(result), resized);
}

std::vector<TensorId> GraphBuilder::apply_opaque(Operator op, std::vector<Tensor> results) {
  for (Tensor& result : results) {
    Shape resized = result.shape;
    for (int axis = 0; result.signature && axis < resized.rank(); ++axis)
      resized[axis] *= (*result.signature)[axis] < 0 ? 2 : 1;
    op.outputs.push_back(record(std::move(result), resized));
  }
  graph_.operators.push_back(std::move(op));
  return graph_.operators.back().outputs;
}

TensorId GraphBuilder::cast(TensorId value, DType type) {
  return graph_.tensors[value].type == type ? value : apply(OpCode::Cast, {value}, {}, type);
}

TensorId GraphBuilder::reshape(TensorId value, const std::vector<int32_t>& dimensions) {
  return apply(OpCode::Reshape, {value, integers(dimensions)}, {.dimensions = dimensions});
}

TensorId GraphBuilder::transpose(TensorId value, const std::vector<int32_t>& order) {
  return apply(OpCode::Transpose, {value, integers(order)});
}

TensorId GraphBuilder::slice(TensorId value, int axis, int32_t begin, int32_t end) {
  const int rank = shape(value).rank();
  if (axis < 0) axis += rank;
  std::vector<int32_t> begins(rank);
  std::vector<int32_t> ends(rank);
  begins[axis] = begin;
  ends[axis] = end;
  const int32_t other_axes = ((1 << rank) - 1) & ~(1 << axis);
  return apply(OpCode::StridedSlice,
               {value, integers(begins), integers(ends), integers(std::vector(rank, 1))},
               {.begin_mask = other_axes, .end_mask = other_axes});
}

TensorId GraphBuilder::concatenate(std::vector<TensorId> values, int axis) {
  if (values.size() == 1) return values[0];
  if (axis < 0) axis += shape(values[0]).rank();
  return apply(OpCode::Concatenation, std::move(values), {.axis = axis});
}

TensorId GraphBuilder::reduce(OpCode code, TensorId value, int axis, bool keep_dims) {
  if (axis < 0) axis += shape(value).rank();
  return apply(code, {value, integers({axis})}, {.keep_dims = keep_dims});
}

TensorId GraphBuilder::fully_connected(TensorId value, TensorId weights, TensorId bias,
                                       Activation activation) {
  return apply(OpCode::FullyConnected, {value, weights, bias},
               {.activation = activation, .keep_dims = shape(value).rank() > 2});
}

Graph GraphBuilder::finish() && {
  graph_.name = "main";
  return pruned(std::move(graph_));
}

ModelFile model_of(Graph graph, std::string signature_key) {
  Signature signature{.key = std::move(signature_key)};
  for (TensorId id : graph.inputs) signature.inputs.push_back({graph.tensors[id].name, id});
  for (TensorId id : graph.outputs) signature.outputs.push_back({graph.tensors[id].name, id});
  ModelFile model{.signatures = {std::move(signature)}};
  model.graphs.push_back(std::move(graph));
  return model;
}

}  // namespace textlite

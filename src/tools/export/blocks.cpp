#include "tools/export/blocks.h"

#include <numeric>

#include "device/base/error.h"

namespace textlite::exporter {

std::vector<int32_t> consecutive(int32_t first, int32_t count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Blocks Blocks::within(std::string path) const {
  Blocks inner = *this;
  inner.path_ = std::move(path);
  return inner;
}

std::string Blocks::resolve(std::string_view name) const {
  std::string resolved(name);
  const size_t star = resolved.find('*');
  return star == std::string::npos ? resolved : resolved.replace(star, 1, path_);
}

TensorId Blocks::weight(std::string_view name, const Shape& shape) const {
  return weights.constant(graph, resolve(name), shape);
}

Linear Blocks::linear(const std::string& name, int32_t inputs, int32_t outputs, bool bias) const {
  const TensorId matrix = weight(name + ".weight", {outputs, inputs});
  return {matrix, bias ? weight(name + ".bias", {graph.shape(matrix)[0]}) : kNoTensor};
}

TensorId Blocks::select_rows(TensorId constant, const std::vector<int32_t>& rows) const {
  const auto count = static_cast<int32_t>(rows.size());
  const Tensor whole = graph.tensor(constant);
  if (!whole.is_constant() || rows != consecutive(rows[0], count)) {
    return graph.apply(OpCode::Gather, {constant, graph.integers(rows)});
  }
  if (count == whole.shape[0]) return constant;
  const size_t row_bytes = whole.data.size() / whole.shape[0];
  Shape shape = whole.shape;
  shape[0] = count;
  return graph.constant(fmt::format("{}[{}:{}]", whole.name, rows[0], rows[0] + count), whole.type, shape,
                        whole.data.slice(rows[0] * row_bytes, count * row_bytes));
}

Linear Blocks::select_outputs(Linear layer, const std::vector<int32_t>& outputs) const {
  return {select_rows(layer.weights, outputs),
          layer.bias == kNoTensor ? kNoTensor : select_rows(layer.bias, outputs)};
}

TensorId Blocks::apply(TensorId value, Linear layer, Nonlinearity activation) const {
  if (activation == Nonlinearity::Relu)
    return graph.fully_connected(value, layer.weights, layer.bias, Activation::Relu);
  return activate(graph.fully_connected(value, layer.weights, layer.bias), activation);
}

TensorId Blocks::dense(TensorId value, const std::string& name, int32_t outputs, bool bias,
                       Nonlinearity activation) const {
  return apply(value, linear(name, width_of(value), outputs, bias), activation);
}

TensorId Blocks::activate(TensorId value, Nonlinearity activation) const {
  switch (activation) {
    case Nonlinearity::None:
      break;
    case Nonlinearity::Gelu:
      return graph.apply(OpCode::Gelu, {value});
    case Nonlinearity::GeluTanh:
      return graph.apply(OpCode::Gelu, {value}, {.approximate = true});
    case Nonlinearity::Relu:
      return graph.apply(OpCode::Relu, {value});
    case Nonlinearity::Silu:
      return graph.mul(value, graph.apply(OpCode::Logistic, {value}));
    case Nonlinearity::Tanh:
      return graph.apply(OpCode::Tanh, {value});
    case Nonlinearity::Sigmoid:
      return graph.apply(OpCode::Logistic, {value});
  }
  return value;
}

TensorId Blocks::normalize(TensorId value, const std::string& name, const NormSpec& norm) const {
  const GraphBuilder::Scope scope(graph, "norm");
  const Shape shape{width_of(value)};
  if (norm.standardizes) {
    const TensorId centred = graph.sub(value, graph.reduce(OpCode::Mean, value, -1, true));
    const TensorId variance = graph.reduce(OpCode::Mean, graph.mul(centred, centred), -1, true);
    value = graph.mul(centred, graph.apply(OpCode::Rsqrt, {graph.add(variance, graph.scalar(norm.epsilon))}));
  }
  value = graph.mul(value, weight(name + ".weight", shape));
  return norm.shift ? graph.add(value, weight(name + ".bias", shape)) : value;
}

TensorId Blocks::look_up(TensorId table, TensorId ids, int32_t batch) const {
  if (graph.shape(ids).rank() != 1) ids = graph.reshape(ids, {-1});
  const TensorId rows = graph.apply(OpCode::EmbeddingLookup, {ids, table}, {}, DType::Float32);
  return graph.reshape(rows, {batch, -1, width_of(table)});
}

TensorId Blocks::padding(const std::vector<int32_t>& amounts) const {
  return graph.constant("padding", DType::Int32, {static_cast<int32_t>(amounts.size() / 2), 2},
                        Bytes::own(amounts));
}

std::vector<TensorId> Blocks::neighbours(TensorId value, int32_t size) const {
  std::vector<int32_t> amounts(2 * static_cast<size_t>(graph.shape(value).rank()));
  amounts[2] = size / 2;
  amounts[3] = size / 2 + 1;  // one spare, so that every slice can count its end from the back
  const TensorId padded = graph.apply(OpCode::Pad, {value, padding(amounts)});
  std::vector<TensorId> copies(size);
  for (int32_t offset = 0; offset < size; ++offset)
    copies[offset] = graph.slice(padded, 1, offset, offset - size);
  return copies;
}

TensorId Blocks::where(TensorId value, OpCode comparison, TensorId operand) const {
  return graph.cast(graph.apply(comparison, {value, operand}, {}, DType::Bool), DType::Int32);
}

TensorId Blocks::where_integer(TensorId value, OpCode comparison, int32_t operand) const {
  return where(value, comparison, graph.integer(operand));
}

TensorId Blocks::running_sum(TensorId value, bool exclusive) const {
  return graph.apply(OpCode::Cumsum, {value, graph.integer(1)}, {.exclusive = exclusive});
}

}  // namespace textlite::exporter

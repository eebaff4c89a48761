#include "tools/export/layer_builder.h"

#include <numeric>

#include "device/base/error.h"

namespace textlite::exporter {

std::vector<int32_t> consecutive(int32_t first, int32_t count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TensorId LayerBuilder::weight(std::string name, const Shape& expected) {
  if (const size_t star = name.find('*'); star != std::string::npos) name.replace(star, 1, layer_path);
  return weights->constant(*this, name, expected);
}

Linear LayerBuilder::linear(const std::string& name, int32_t inputs, int32_t outputs, bool bias) {
  const TensorId matrix = weight(name + ".weight", {outputs, inputs});
  return {matrix, bias ? weight(name + ".bias", {shape(matrix)[0]}) : kNoTensor};
}

TensorId LayerBuilder::select_rows(TensorId table, const std::vector<int32_t>& rows) {
  const auto count = static_cast<int32_t>(rows.size());
  const Tensor whole = tensor(table);
  if (!whole.is_constant() || rows != consecutive(rows[0], count)) {
    return apply(OpCode::Gather, {table, integers(rows)});
  }
  if (count == whole.shape[0]) return table;
  const size_t row_bytes = whole.data.size() / whole.shape[0];
  Shape sizes = whole.shape;
  sizes[0] = count;
  return constant(fmt::format("{}[{}:{}]", whole.name, rows[0], rows[0] + count), whole.type, sizes,
                  whole.data.slice(rows[0] * row_bytes, count * row_bytes));
}

Linear LayerBuilder::select_outputs(Linear layer, const std::vector<int32_t>& outputs) {
  return {select_rows(layer.weights, outputs),
          layer.bias == kNoTensor ? kNoTensor : select_rows(layer.bias, outputs)};
}

TensorId LayerBuilder::dense(TensorId value, Linear layer, Nonlinearity activation) {
  if (activation == Nonlinearity::Relu)
    return fully_connected(value, layer.weights, layer.bias, Activation::Relu);
  return activate(fully_connected(value, layer.weights, layer.bias), activation);
}

TensorId LayerBuilder::dense(TensorId value, const std::string& name, int32_t outputs, bool bias,
                             Nonlinearity activation) {
  return dense(value, linear(name, width_of(value), outputs, bias), activation);
}

TensorId LayerBuilder::activate(TensorId value, Nonlinearity activation) {
  switch (activation) {
    case Nonlinearity::None:
      break;
    case Nonlinearity::Gelu:
      return apply(OpCode::Gelu, {value});
    case Nonlinearity::GeluTanh:
      return apply(OpCode::Gelu, {value}, {.approximate = true});
    case Nonlinearity::Relu:
      return apply(OpCode::Relu, {value});
    case Nonlinearity::Silu:
      return mul(value, apply(OpCode::Logistic, {value}));
    case Nonlinearity::Tanh:
      return apply(OpCode::Tanh, {value});
    case Nonlinearity::Sigmoid:
      return apply(OpCode::Logistic, {value});
  }
  return value;
}

TensorId LayerBuilder::normalize(TensorId value, const std::string& name, const NormSpec& norm) {
  const Scope scope(*this, "norm");
  const Shape channels{width_of(value)};
  if (norm.standardizes) {
    const TensorId centred = norm.centres ? sub(value, reduce(OpCode::Mean, value, -1, true)) : value;
    const TensorId variance = reduce(OpCode::Mean, mul(centred, centred), -1, true);
    value = mul(centred, apply(OpCode::Rsqrt, {add(variance, scalar(norm.epsilon))}));
  }
  const TensorId scales = weight(name + ".weight", channels);
  value = mul(value, norm.adds_one ? add(scales, scalar(1)) : scales);
  return norm.shift ? add(value, weight(name + ".bias", channels)) : value;
}

TensorId LayerBuilder::look_up(TensorId table, TensorId ids, int32_t batch) {
  if (shape(ids).rank() != 1) ids = reshape(ids, {-1});
  const TensorId rows = apply(OpCode::EmbeddingLookup, {ids, table}, {}, DType::Float32);
  return reshape(rows, {batch, -1, width_of(table)});
}

TensorId LayerBuilder::padding(const std::vector<int32_t>& amounts) {
  return constant("padding", DType::Int32, {static_cast<int32_t>(amounts.size() / 2), 2},
                  Bytes::own(amounts));
}

std::vector<TensorId> LayerBuilder::neighbours(TensorId value, int32_t size) {
  std::vector<int32_t> amounts(2 * static_cast<size_t>(shape(value).rank()));
  amounts[2] = size / 2;
  amounts[3] = size / 2 + 1;  // one spare, so that every slice can count its end from the back
  const TensorId padded = apply(OpCode::Pad, {value, padding(amounts)});
  std::vector<TensorId> copies(size);
  for (int32_t offset = 0; offset < size; ++offset) copies[offset] = slice(padded, 1, offset, offset - size);
  return copies;
}

TensorId LayerBuilder::where(TensorId value, OpCode comparison, TensorId operand) {
  return cast(apply(comparison, {value, operand}, {}, DType::Bool), DType::Int32);
}

TensorId LayerBuilder::where_integer(TensorId value, OpCode comparison, int32_t operand) {
  return where(value, comparison, integer(operand));
}

TensorId LayerBuilder::running_sum(TensorId value, bool exclusive) {
  return apply(OpCode::Cumsum, {value, integer(1)}, {.exclusive = exclusive});
}

}  // namespace textlite::exporter

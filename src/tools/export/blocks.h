#pragma once

#include "tools/export/encoder_spec.h"
#include "tools/export/weight_store.h"

namespace textlite::exporter {

/// The weights [out, in] and the bias of a dense layer.
struct Linear {
  TensorId weights = kNoTensor;
  TensorId bias = kNoTensor;
};

/// The small layers that models are made of, built from a checkpoint's weights. They keep to the spellings
/// that XNNPACK takes and that textlite's runtime fuses. Operators on constants alone are evaluated
/// afterwards, by `fold_constants`, so weights are rearranged with ordinary operators.
class Blocks {
 public:
  Blocks(GraphBuilder& graph, WeightStore& weights) : graph(graph), weights(weights) {}

  /// The same, with `path` for the "*" in names.
  Blocks within(std::string path) const;

  bool has(std::string_view name) const { return weights.find(resolve(name)) != nullptr; }
  TensorId weight(std::string_view name, const Shape& shape) const;
  /// The size of the last axis.
  int32_t width_of(TensorId value) const { return graph.shape(value)[-1]; }

  Linear linear(const std::string& name, int32_t inputs, int32_t outputs, bool bias) const;
  /// The layer with only these outputs, in this order.
  Linear select_outputs(Linear layer, const std::vector<int32_t>& outputs) const;
  /// Rows of a constant: a view of it where they are consecutive.
  TensorId select_rows(TensorId constant, const std::vector<int32_t>& rows) const;

  TensorId apply(TensorId value, Linear layer, Nonlinearity activation = Nonlinearity::None) const;
  TensorId dense(TensorId value, const std::string& name, int32_t outputs, bool bias = true,
                 Nonlinearity activation = Nonlinearity::None) const;
  TensorId activate(TensorId value, Nonlinearity activation) const;
  TensorId normalize(TensorId value, const std::string& name, const NormSpec& norm) const;

  /// The rows of `table` for `ids` of any shape, as [batch, ids in a row of the batch, width].
  TensorId look_up(TensorId table, TensorId ids, int32_t batch) const;
  /// PAD's operand, from the amounts before and after each axis.
  TensorId padding(const std::vector<int32_t>& amounts) const;
  /// `size` copies of `value`, moved along axis 1: copy k holds token t + k - size / 2 at t, or zeros.
  std::vector<TensorId> neighbours(TensorId value, int32_t size) const;

  /// An int32 1 where a comparison with `operand` holds, else 0.
  TensorId where(TensorId value, OpCode comparison, TensorId operand) const;
  TensorId where_integer(TensorId value, OpCode comparison, int32_t operand) const;
  /// The running total along axis 1.
  TensorId running_sum(TensorId value, bool exclusive = false) const;

  GraphBuilder& graph;
  WeightStore& weights;

 private:
  std::string resolve(std::string_view name) const;

  std::string path_;
};

/// `count` integers from `first` on.
std::vector<int32_t> consecutive(int32_t first, int32_t count);

}  // namespace textlite::exporter

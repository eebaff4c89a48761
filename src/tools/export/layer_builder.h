#pragma once

#include "tools/export/encoder_spec.h"
#include "tools/export/weight_store.h"

namespace textlite::exporter {

/// The weights [out, in] and the bias of a dense layer.
struct Linear {
  TensorId weights = kNoTensor;
  TensorId bias = kNoTensor;
};

/// A graph builder that also has the small layers that models are made of, built from a checkpoint's weights.
/// They keep to the spellings that XNNPACK takes and that textlite's runtime fuses. Operators on constants
/// alone are evaluated afterwards, by `fold_constants`, so weights are rearranged with ordinary operators.
class LayerBuilder : public GraphBuilder {
 public:
  explicit LayerBuilder(WeightStore& store) : weights(&store) {}

  TensorId weight(std::string name, const Shape& expected);
  /// The size of the last axis.
  int32_t width_of(TensorId value) const { return shape(value)[-1]; }

  Linear linear(const std::string& name, int32_t inputs, int32_t outputs, bool bias);
  /// The layer with only these outputs, in this order.
  Linear select_outputs(Linear layer, const std::vector<int32_t>& outputs);
  /// Rows of a constant: a view of it where they are consecutive.
  TensorId select_rows(TensorId table, const std::vector<int32_t>& rows);

  TensorId dense(TensorId value, Linear layer, Nonlinearity activation = Nonlinearity::None);
  TensorId dense(TensorId value, const std::string& name, int32_t outputs, bool bias = true,
                 Nonlinearity activation = Nonlinearity::None);
  TensorId activate(TensorId value, Nonlinearity activation);
  TensorId normalize(TensorId value, const std::string& name, const NormSpec& norm);

  /// The rows of `table` for `ids` of any shape, as [batch, ids in a row of the batch, width].
  TensorId look_up(TensorId table, TensorId ids, int32_t batch);
  /// PAD's operand, from the amounts before and after each axis.
  TensorId padding(const std::vector<int32_t>& amounts);
  /// `size` copies of `value`, moved along axis 1: copy k holds token t + k - size / 2 at t, or zeros.
  std::vector<TensorId> neighbours(TensorId value, int32_t size);

  /// An int32 1 where a comparison with `operand` holds, else 0.
  TensorId where(TensorId value, OpCode comparison, TensorId operand);
  TensorId where_integer(TensorId value, OpCode comparison, int32_t operand);
  /// The running total along axis 1.
  TensorId running_sum(TensorId value, bool exclusive = false);

  WeightStore* weights;
  /// Stands for the "*" in a weight's name.
  std::string layer_path;
};

/// `count` integers from `first` on.
std::vector<int32_t> consecutive(int32_t first, int32_t count);

}  // namespace textlite::exporter

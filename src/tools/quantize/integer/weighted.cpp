#include "tools/quantize/integer/weighted.h"

#include "device/base/error.h"
#include "tools/quantize/weight_only.h"

namespace textlite::quantize {
namespace {

/// Sums and biases stay below this, so that 32 bits hold them with room to spare.
constexpr float kLargestSum = 0x1p29F;

std::vector<float> bias_of(GraphEditor& editor, const Operator& op, int64_t channels) {
  if (op.input(2) == kNoTensor) return std::vector<float>(channels);
  const Tensor& bias = editor[op.inputs[2]];
  const std::span<const float> values = bias.data.as<float>();
  if (values.size() != channels) fail(ErrorCode::Damaged, "the bias {} does not fit its weights", bias.name);
  in_context("bias " + bias.name, [&] { require_finite(values); });
  return {values.begin(), values.end()};
}

/// A channel whose weights are nearly zero would otherwise get a bias, or a sum, that overflows.
std::vector<float> least_weight_scales(std::span<const float> bias, const ChannelStatistics& outputs,
                                       float input_scale) {
  std::vector<float> scales(bias.size());
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    float largest = std::abs(bias[channel]);
    if (outputs.lows.size() == bias.size())
      largest += std::max(-outputs.lows[channel], outputs.highs[channel]);
    scales[channel] = largest / input_scale / kLargestSum;
  }
  return scales;
}

void correct_bias(std::span<float> bias, const WeightMatrix& weights, const RoundedWeights& rounded,
                  const ChannelStatistics& inputs) {
  std::vector<float> means(weights.columns);
  for (size_t index = 0; index < means.size(); ++index) {
    means[index] = inputs.sums[index % inputs.sums.size()] / static_cast<float>(inputs.rows);
  }
  const auto dot = kernels::elementwise().dot;
  std::vector<float> restored(weights.columns);
  for (int64_t row = 0; row < weights.rows; ++row) {
    rounded.restore_row(row, restored);
    bias[row] +=
        dot(weights.row(row), means.data(), means.size()) - dot(restored.data(), means.data(), means.size());
  }
}

void correct_depthwise_bias(std::span<float> bias, std::span<const float> weights,
                            const RoundedWeights& rounded, const ChannelStatistics& inputs) {
  const std::span<const int8_t> integers = rounded.data.as<int8_t>();
  for (size_t index = 0; index < weights.size(); ++index) {
    const size_t channel = index % bias.size();
    const float mean =
        inputs.sums[channel * inputs.sums.size() / bias.size()] / static_cast<float>(inputs.rows);
    bias[channel] += (weights[index] - rounded.scales[channel] * static_cast<float>(integers[index])) * mean;
  }
}

template <typename T>
TensorId add_integer_bias(GraphEditor& editor, const std::string& name, DType type,
                          std::span<const float> bias, std::span<const float> weight_scales,
                          float input_scale) {
  Quantization quantization{.zero_points = std::vector<int64_t>(bias.size())};
  std::vector<T> integers;
  for (size_t channel = 0; channel < bias.size(); ++channel) {
    const float scale = quantization.scales.emplace_back(input_scale * weight_scales[channel]);
    integers.push_back(std::llround(std::clamp(bias[channel] / scale, -2 * kLargestSum, 2 * kLargestSum)));
  }
  const TensorId id =
      editor.constant(name, type, {static_cast<int32_t>(bias.size())}, Bytes::own(std::move(integers)));
  editor[id].quantization = std::move(quantization);
  return id;
}

}  // namespace

RoundedWeights SharedWeights::round(const Tensor& weights, bool by_column,
                                    std::span<const float> least_scales) {
  const WeightMatrix matrix = by_column ? WeightMatrix::by_last_axis(weights) : WeightMatrix::of(weights);
  const auto round_with = [&](std::span<const float> least) {
    return in_context("weight " + weights.name, [&] {
      return by_column ? round_columns_to_int8(matrix, threads_, least)
                       : round_to_int8(matrix, threads_, least);
    });
  };
  auto& [source, usual] = rounded_[{weights.data.data(), matrix.rows, matrix.columns, by_column}];
  if (source.empty()) source = weights.data, usual = round_with(least_scales);
  const bool fits =
      std::equal(least_scales.begin(), least_scales.end(), usual.scales.begin(), std::less_equal());
  return fits ? usual : round_with(least_scales);
}

void quantize_weights_and_bias(GraphEditor& editor, Operator& op, const TensorStorage& input,
                               const Ranges& ranges, SharedWeights& shared) {
  const Tensor weights = editor[op.inputs[1]];
  const bool is_depthwise = op.code == OpCode::DepthwiseConv2d;
  const int axis = is_depthwise ? weights.shape.rank() - 1 : 0;
  const float input_scale = input.affine.scale;
  std::vector<float> bias = bias_of(editor, op, weights.shape[axis]);
  const RoundedWeights rounded = shared.round(
      weights, is_depthwise, least_weight_scales(bias, ranges.channels(op.outputs[0]), input_scale));

  const ChannelStatistics& inputs = ranges.channels(op.inputs[0]);
  if (is_depthwise && !inputs.sums.empty()) {
    correct_depthwise_bias(bias, weights.data.as<float>(), rounded, inputs);
  } else if (inputs.sums.size() == weights.shape[-1]) {
    correct_bias(bias, WeightMatrix::of(weights), rounded, inputs);
  }
  const std::string name = op.input(2) == kNoTensor ? weights.name + "/bias" : editor[op.inputs[2]].name;
  op.inputs.resize(3);
  op.inputs[1] = add_rounded_weights(editor, op.inputs[1], rounded, axis);
  // With an int64 bias LiteRT runs its slow reference kernel, but a depthwise convolution has no other.
  if (input.type == DType::Int16 && is_depthwise) {
    op.inputs[2] = add_integer_bias<int64_t>(editor, name, DType::Int64, bias, rounded.scales, input_scale);
    return;
  }
  op.inputs[2] = add_integer_bias<int32_t>(editor, name, DType::Int32, bias, rounded.scales, input_scale);
  op.options.quantized_bias_type = input.type == DType::Int16 ? DType::Int32 : DType::Float32;
  op.options.asymmetric_quantize_inputs = false;
}

}  // namespace textlite::quantize

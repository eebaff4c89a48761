#include "device/runtime/layers/weight_cache.h"

#include <algorithm>
#include <bit>

#include "device/base/error.h"
#include "device/kernels/elementwise.h"

namespace textlite {
namespace {

[[noreturn]] void refuse_weights(const Tensor& weights, std::string_view reason) {
  fail(ErrorCode::Unsupported, "the {} weights '{}' {}", name_of(weights.type), weights.name, reason);
}

std::vector<float> column_scales(const Tensor& weights, const kernels::WeightSource& source) {
  const std::vector<float>& scales = weights.quantization.scales;
  if (scales.size() == 1) return std::vector<float>(source.columns, scales[0]);
  if (scales.size() != weights.shape[0] || weights.quantization.axis != 0) {
    refuse_weights(weights, "need one scale, or one for each output");
  }
  const auto first = scales.begin() + source.skipped_columns;
  return {first, first + source.columns};
}

void describe_blocks(const Graph& graph, const Tensor& weights, kernels::WeightSource& source) {
  const Quantization& blocks = weights.quantization;
  if (blocks.block_size % kernels::kDepthPadding != 0 || source.depth % blocks.block_size != 0 ||
      weights.shape.rank() != 2) {
    refuse_weights(weights, "need blocks that are a multiple of 16 and that divide each row");
  }
  const size_t expected = size_t{1} * source.columns * (source.depth / blocks.block_size) * sizeof(uint16_t);
  const Tensor* scales = blocks.block_scales == kNoTensor ? nullptr : &graph.tensors.at(blocks.block_scales);
  if (!scales || scales->type != DType::Float16 || scales->data.size() != expected) {
    refuse_weights(weights, "need one constant float16 scale for each block");
  }
  source.block_size = blocks.block_size;
  source.block_scales = scales->data;
}

/// The old uint8 scheme has a zero point in its weights. Such models are small, and run in float.
void dequantize_uint8(const Tensor& weights, bool unscaled, kernels::WeightSource& source) {
  if (weights.quantization.scales.size() != 1) refuse_weights(weights, "need exactly one scale");
  std::vector<float> real(size_t{1} * source.columns * source.depth);
  kernels::elementwise().dequantize_uint8(
      weights.data.data() + size_t{1} * source.skipped_columns * source.depth,
      {unscaled ? 1 : weights.quantization.scale(), weights.quantization.zero_point()}, real.data(),
      real.size());
  source.data = Bytes::own(std::move(real));
  source.type = DType::Float32;
  source.skipped_columns = 0;
}

void describe_integers(const Graph& graph, const Tensor& weights, kernels::WeightSource& source) {
  const std::vector<int64_t>& zero_points = weights.quantization.zero_points;
  if (std::any_of(zero_points.begin(), zero_points.end(), [](int64_t zero) { return zero != 0; })) {
    refuse_weights(weights, "need a zero point of 0");
  }
  if (source.depth > kernels::kMaxIntegerDepth) refuse_weights(weights, "have more than 65536 inputs");
  // Old converters put signed bytes in uint8 tensors.
  if (weights.type == DType::UInt8) source.type = DType::Int8;
  if (weights.quantization.block_size > 0) return describe_blocks(graph, weights, source);
  source.scales = column_scales(weights, source);
}

/// An integer bias counts in steps of the input's scale times the column's.
std::vector<float> real_bias(const Tensor& input, const Tensor& weights, const Tensor& bias,
                             const kernels::WeightSource& source, int32_t first, bool unscaled) {
  if (!bias.is_constant() || bias.shape.count() != weights.shape[0]) {
    fail(ErrorCode::Damaged, "the bias '{}' must be a constant with {} values", bias.name, weights.shape[0]);
  }
  std::vector<float> real(source.columns);
  if (bias.type == DType::Float32) {
    std::copy_n(&bias.data.as<float>()[first], real.size(), real.begin());
    return real;
  }
  if ((bias.type != DType::Int32 && bias.type != DType::Int64) || input.type == DType::Float32 ||
      source.block_size > 0) {
    fail(ErrorCode::Unsupported, "a {} bias does not go with a {} input and these weights",
         name_of(bias.type), name_of(input.type));
  }
  for (int32_t column = 0; column < source.columns; ++column) {
    const double steps = bias.type == DType::Int32
                             ? bias.data.as<int32_t>()[first + column]
                             : static_cast<double>(bias.data.as<int64_t>()[first + column]);
    const float scale = source.scales.empty() ? weights.quantization.scale() : source.scales[column];
    real[column] = static_cast<float>(unscaled ? steps : steps * input.quantization.scale() * scale);
  }
  return real;
}

kernels::WeightSource describe_layer(const Graph& graph, const LayerOperands& operands) {
  const Tensor& input = graph.tensors[operands.input];
  const Tensor& weights = graph.tensors[operands.weights];
  if (!weights.is_constant() || weights.shape.rank() < 2)
    refuse_weights(weights, "must be a constant matrix");
  const int32_t columns = weights.shape[0] / operands.groups;
  const int32_t first = operands.group * columns;
  kernels::WeightSource source{.data = weights.data,
                               .type = weights.type,
                               .columns = columns,
                               .depth = static_cast<int32_t>(weights.shape.count(1, weights.shape.rank())),
                               .skipped_columns = first,
                               .tap_factors = operands.tap_factors};
  if (!source.tap_factors.empty()) source.depth /= static_cast<int32_t>(source.tap_factors.size());

  const bool from_float = input.type == DType::Float32;
  const bool signed_weights = weights.type == DType::Int8 || weights.type == DType::Int4;
  if (input.type == DType::UInt8 && weights.type == DType::UInt8) {
    dequantize_uint8(weights, operands.unscaled, source);
  } else if (from_float ? signed_weights || weights.type == DType::UInt8
                        : signed_weights && (input.type == DType::Int8 || input.type == DType::Int16)) {
    describe_integers(graph, weights, source);
  } else if (!from_float || (weights.type != DType::Float32 && weights.type != DType::Float16)) {
    refuse_weights(weights, fmt::format("do not go with a {} input", name_of(input.type)));
  }
  if (operands.bias != kNoTensor) {
    source.bias = real_bias(input, weights, graph.tensors[operands.bias], source, first, operands.unscaled);
  }
  if (operands.unscaled) std::ranges::fill(source.scales, 1.0F);
  return source;
}

}  // namespace

SharedWeights WeightCache::get(const Graph& graph, const LayerOperands& operands) {
  const Tensor& input = graph.tensors[operands.input];
  SharedWeights& weights = known_[{operands.weights, operands.bias, input.type,
                                   std::bit_cast<uint32_t>(input.quantization.scale()), operands.group,
                                   operands.groups, operands.unscaled, operands.tap_factors}];
  if (!weights) weights = add(describe_layer(graph, operands));
  return weights;
}

SharedWeights WeightCache::add(kernels::WeightSource source) {
  return std::make_shared<const kernels::PackedWeights>(std::move(source), arena_);
}

}  // namespace textlite

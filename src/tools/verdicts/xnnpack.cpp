#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/graph/operands.h"
#include "tools/verdicts/verdicts.h"

namespace textlite::verdicts {
namespace {

constexpr int kXnnpackMaxRank = 6;

/// By name, since textlite has no OpCode for some. Each name stands between spaces.
constexpr std::string_view kFloatOnlyOperators =
    " ABS AVERAGE_POOL_2D CEIL COS DIV EXP FLOOR GELU HARD_SWISH LOG MAXIMUM MINIMUM NEG PRELU RELU RELU6 "
    "RELU_N1_TO_1 ROUND RSQRT SIN SOFTMAX SQRT SQUARE SQUARED_DIFFERENCE ";
constexpr std::string_view kFloatOr8BitOperators =
    " ADD BATCH_MATMUL CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE ELU EXPAND_DIMS "
    "FULLY_CONNECTED LEAKY_RELU LOGISTIC MAX_POOL_2D MEAN MUL PAD QUANTIZE REDUCE_MAX REDUCE_MIN RESHAPE "
    "RESIZE_BILINEAR SLICE SPACE_TO_DEPTH SPLIT STRIDED_SLICE SUB SUM TANH TRANSPOSE TRANSPOSE_CONV ";
constexpr std::string_view kProducts = " BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED ";

bool is_listed(std::string_view list, std::string_view name) {
  return list.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

bool is_float(const Tensor& tensor) { return tensor.type == DType::Float32 || tensor.type == DType::Float16; }

bool is_quantized_8bit(const Tensor& tensor) {
  return (tensor.type == DType::Int8 || tensor.type == DType::UInt8) &&
         tensor.quantization.scales.size() == 1;
}

/// Decides for each operator as the XNNPACK delegate does.
class Delegation {
 public:
  explicit Delegation(const Graph& graph) : graph_(graph), is_unpacked_(graph.tensors.size()) {
    std::vector<bool> taken;
    taken.reserve(graph.operators.size());
    for (const Operator& op : graph.operators) taken.push_back(takes(op));
    // A constant is expanded by the delegate only if no builtin kernel needs it too.
    std::vector<bool> needed_outside(graph.tensors.size());
    for (size_t index = graph.operators.size(); index-- > 0;) {
      const Operator& op = graph.operators[index];
      if (taken[index] && !(is_unpacked_[op.outputs[0]] && needed_outside[op.outputs[0]])) continue;
      ++left[operator_name(op)];
      for (const TensorId id : op.inputs) {
        if (id != kNoTensor) needed_outside[id] = true;
      }
    }
  }

  /// How many of each operator it does not take.
  std::map<std::string, int> left;

 private:
  const Tensor& in(const Operator& op, size_t index) const {
    static const Tensor kOmitted;
    return op.input(index) == kNoTensor ? kOmitted : graph_.tensors[op.inputs[index]];
  }
  const Tensor& out(const Operator& op) const { return graph_.tensors[op.outputs[0]]; }

  bool is_static(const Operator& op, size_t index) const {
    return op.input(index) != kNoTensor && (in(op, index).is_constant() || is_unpacked_[op.inputs[index]]);
  }

  /// Empty unless the operand is an int32 constant.
  std::span<const int32_t> integers(const Operator& op, size_t index) const {
    return in(op, index).type == DType::Int32 ? in(op, index).data.as<int32_t>() : std::span<const int32_t>();
  }

  bool takes(const Operator& op) {
    if (op.inputs.empty() || op.outputs.empty()) return false;
    const DType source = in(op, 0).type;
    if (op.code == OpCode::Dequantize && is_static(op, 0) &&
        (source == DType::Float16 || source == DType::Int8)) {
      is_unpacked_[op.outputs[0]] = true;
      return true;
    }
    const std::string name(name_of(op.code));
    const bool takes_8bit = is_listed(kFloatOr8BitOperators, name);
    if (!takes_8bit && !is_listed(kFloatOnlyOperators, name)) return false;
    const auto suits = [&](const Tensor& tensor) {
      return tensor.shape.rank() <= kXnnpackMaxRank &&
             (is_float(tensor) || (takes_8bit && is_quantized_8bit(tensor)));
    };
    const size_t data_input = op.code == OpCode::Split ? 1 : 0;
    return suits(in(op, data_input)) && suits(out(op)) && op.options.activation <= Activation::Relu6 &&
           (is_listed(kProducts, name) ? takes_weights(op) : takes_scales(op) && takes_parameters(op));
  }

  bool takes_weights(const Operator& op) const {
    const Tensor& input = in(op, 0);
    const Tensor& weights = in(op, 1);
    const bool is_signed = weights.type == DType::Int8 || weights.type == DType::Int4;
    const bool is_dynamic = is_float(input) && is_signed;
    const bool is_symmetric = !is_signed || weights.quantization.zero_point() == 0;
    if (input.type != out(op).type || !(is_dynamic || is_symmetric)) return false;
    switch (op.code) {
      case OpCode::BatchMatmul:
        return weights.type == input.type || (is_dynamic && weights.type == DType::Int8);
      case OpCode::FullyConnected:
        if (weights.type == DType::Int4 &&
            (weights.shape[1] % 2 != 0 || weights.quantization.block_size % 32 != 0)) {
          return false;
        }
        return !op.options.shuffled_weights && (is_static(op, 1) || is_float(weights)) &&
               (weights.type == input.type || (is_signed && input.type != DType::UInt8));
      default:
        return is_static(op, 1) && is_static(op, 2) &&
               (weights.type == input.type ||
                (op.code == OpCode::Conv2d && is_dynamic && weights.type == DType::Int8));
    }
  }

  /// Its integer kernels rescale only within certain ratios.
  bool takes_scales(const Operator& op) const {
    if (op.code == OpCode::Dequantize) return is_quantized_8bit(in(op, 0));
    if (!is_quantized_8bit(in(op, 0)) || !is_quantized_8bit(out(op))) return true;
    const float first = in(op, 0).quantization.scale() / out(op).quantization.scale();
    const float second = in(op, 1).quantization.scale();
    const auto within = [](float ratio, float lowest) { return ratio >= lowest && ratio < 256; };
    switch (op.code) {
      case OpCode::Add:
      case OpCode::Sub:
        return within(first, 0x1p-10F) && within(second / out(op).quantization.scale(), 0x1p-10F);
      case OpCode::Mul:
        return within(first * second, 0x1p-16F);
      case OpCode::Quantize:
      case OpCode::LeakyRelu:
        return in(op, 0).type == out(op).type && first >= 0x1p-8F && first <= 128;
      default:
        return true;
    }
  }

  /// Shapes, axes and bounds must be constants, and of the plain kind.
  bool takes_parameters(const Operator& op) const {
    const Options& options = op.options;
    const auto all_above = [](std::span<const int32_t> values, int32_t bound) {
      return !values.empty() && std::ranges::min(values) > bound;
    };
    switch (op.code) {
      case OpCode::Reshape: {
        const std::span<const int32_t> shape = op.inputs.size() == 2 ? integers(op, 1) : options.dimensions;
        return (op.inputs.size() == 1 || !shape.empty()) && !(shape.size() == 1 && shape[0] <= 0);
      }
      case OpCode::StridedSlice:
        return (options.ellipsis_mask | options.new_axis_mask | options.shrink_axis_mask) == 0 &&
               !integers(op, 1).empty() && !integers(op, 2).empty() &&
               std::ranges::count(integers(op, 3), 1) == in(op, 0).shape.rank();
      case OpCode::Slice:
        return is_static(op, 1) && is_static(op, 2) &&
               (in(op, 2).type != DType::Int32 || all_above(integers(op, 2), 0));
      case OpCode::Pad:
        return all_above(integers(op, 1), -1);
      case OpCode::ExpandDims:
      case OpCode::Mean:
      case OpCode::ReduceMax:
      case OpCode::ReduceMin:
      case OpCode::Sum:
      case OpCode::Transpose:
        return !integers(op, 1).empty();
      case OpCode::Prelu:
        return is_static(op, 1);
      case OpCode::Split:
        return is_static(op, 0) && op.outputs.size() >= 2 && op.outputs.size() <= 4;
      case OpCode::Concatenation:
        return op.inputs.size() >= 2 && op.inputs.size() <= 5;
      case OpCode::Softmax:
        return options.beta == 1;
      default:
        return true;
    }
  }

  const Graph& graph_;
  /// The outputs of a DEQUANTIZE that the delegate applies once, to a constant.
  std::vector<bool> is_unpacked_;
};

}  // namespace

std::map<std::string, int> undelegated_operators(const Graph& graph) { return Delegation(graph).left; }

Verdict on_xnnpack(const InspectedModel& model) {
  if (const Verdict litert = on_litert(model); !litert.runs)
    return {.reason = "LiteRT does not load the file", .cure = litert.cure};
  const size_t total = model.graph().operators.size();
  size_t taken = total;
  int slow_products = 0;
  std::string left;
  for (const auto& [name, count] : undelegated_operators(model.graph())) {
    taken -= count;
    slow_products += is_listed(kProducts, name) ? count : 0;
    left += fmt::format("{}{} {}", left.empty() ? "; not delegated: " : ", ", count, name);
  }
  Verdict verdict{.runs = taken > 0, .reason = fmt::format("takes {} of {} operators{}", taken, total, left)};
  // Lookups and index arithmetic cost little on the builtin kernels. Matrix products do not.
  if (slow_products == 0) return verdict;
  verdict.notes = {
      fmt::format("{} matrix products or convolutions run on slower builtin kernels", slow_products)};
  verdict.cure = model.is_own_export ? model.export_command("--quantize int8-dynamic")
                                     : "textlite quantize FLOAT.tflite NEW.tflite --quantize int8-dynamic";
  return verdict;
}

}  // namespace textlite::verdicts

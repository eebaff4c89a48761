#include "tools/write/operator_versions.h"

#include <algorithm>

#include "device/graph/op_table.h"

namespace textlite {
namespace {

struct TypeVersion {
  DType type = DType::Float32;
  int8_t version = 1;
};

/// The versions that first took each type at one operand.
struct TypeRule {
  OpCode code;
  int8_t operand;
  TypeVersion versions[7];
};

constexpr int8_t kFirstOutput = -1;

// Short names keep each rule on a line.
constexpr DType kBf16 = DType::BFloat16, kBool = DType::Bool, kC64 = DType::Complex64, kF16 = DType::Float16,
                kF32 = DType::Float32, kF64 = DType::Float64, kI4 = DType::Int4, kI8 = DType::Int8,
                kI16 = DType::Int16, kI32 = DType::Int32, kI64 = DType::Int64, kText = DType::String,
                kU8 = DType::UInt8, kU16 = DType::UInt16, kU32 = DType::UInt32;

constexpr TypeRule kTypeRules[] = {
    {OpCode::Abs, 0, {{kI8, 2}, {kU8, 2}, {kI16, 3}, {kI32, 5}}},
    {OpCode::Add, 0, {{kI8, 2}, {kI16, 3}, {kI64, 4}, {kF16, 6}}},
    {OpCode::ArgMax, 0, {{kI8, 2}, {kBool, 3}}},
    {OpCode::ArgMin, 0, {{kI8, 2}, {kBool, 3}}},
    {OpCode::AveragePool2d, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::BatchMatmul, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::BroadcastTo, 0, {{kI8, 3}, {kI16, 3}}},
    {OpCode::Cast, 0, {{kU32, 2}, {kI8, 3}, {kU16, 4}, {kF16, 5}, {kF64, 5}, {kI4, 6}, {kBf16, 7}}},
    {OpCode::Cast, kFirstOutput, {{kU32, 2}, {kI8, 3}, {kU16, 4}, {kF16, 5}, {kF64, 5}, {kBf16, 7}}},
    {OpCode::Concatenation, 0, {{kI8, 2}, {kI16, 3}, {kU32, 4}, {kI4, 5}, {kF16, 6}}},
    {OpCode::Conv2d, 0, {{kI8, 3}, {kI16, 4}}},
    {OpCode::Conv2d, 1, {{kI8, 2}, {kI4, 7}}},
    {OpCode::Cos, 0, {{kF16, 2}}},
    {OpCode::DepthwiseConv2d, 0, {{kI8, 3}, {kI16, 5}}},
    {OpCode::DepthwiseConv2d, 1, {{kI4, 7}}},
    {OpCode::Dequantize, 0, {{kI8, 2}, {kI16, 3}, {kF16, 3}, {kI4, 6}}},
    {OpCode::DynamicUpdateSlice, 0, {{kF16, 3}, {kI16, 4}, {kI4, 5}, {kBf16, 6}}},
    {OpCode::DynamicUpdateSlice, 2, {{kI64, 2}}},
    {OpCode::EmbeddingLookup, 1, {{kI4, 4}}},
    {OpCode::Equal, 0, {{kI8, 2}, {kText, 3}, {kI16, 5}}},
    {OpCode::Exp, 0, {{kI8, 2}, {kI16, 2}}},
    {OpCode::Fill, 1, {{kBool, 2}, {kText, 2}, {kI8, 3}, {kI16, 3}, {kF16, 4}}},
    {OpCode::FloorDiv, 0, {{kF32, 2}, {kI8, 3}, {kI16, 3}}},
    {OpCode::FloorMod, 0, {{kI8, 2}, {kI16, 2}}},
    {OpCode::FullyConnected, 0, {{kI8, 4}, {kI16, 7}}},
    {OpCode::FullyConnected, 1, {{kI8, 3}, {kI4, 10}}},
    {OpCode::Gather, 0, {{kI8, 2}, {kBool, 3}, {kI16, 4}, {kI4, 7}}},
    {OpCode::Gather, 1, {{kI16, 6}}},
    {OpCode::GatherNd, 0, {{kText, 2}, {kI16, 3}, {kBool, 5}}},
    {OpCode::GatherNd, 1, {{kI16, 4}}},
    {OpCode::Gelu, 0, {{kI8, 2}, {kU8, 2}, {kI16, 2}, {kF16, 3}}},
    {OpCode::Greater, 0, {{kI8, 2}}},
    {OpCode::GreaterEqual, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::L2Normalization, 0, {{kI8, 2}}},
    {OpCode::LeakyRelu, 0, {{kI16, 2}}},
    {OpCode::Less, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::LessEqual, 0, {{kI8, 2}}},
    {OpCode::Log, 0, {{kI8, 2}, {kI16, 2}}},
    {OpCode::LogSoftmax, 0, {{kI8, 2}}},
    {OpCode::Logistic, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::MaxPool2d, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::Maximum, 0, {{kI8, 2}, {kI16, 4}}},
    {OpCode::Mean, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::Minimum, 0, {{kI8, 2}, {kI16, 4}}},
    {OpCode::Mul, 0, {{kI8, 2}, {kI16, 4}, {kI64, 5}, {kC64, 6}, {kU32, 7}, {kF16, 8}}},
    {OpCode::NotEqual, 0, {{kI8, 2}, {kText, 3}, {kI16, 4}}},
    {OpCode::Pack, 0, {{kI8, 2}, {kI16, 3}, {kU32, 4}}},
    {OpCode::Pad, 0, {{kI8, 2}, {kI16, 3}, {kBool, 5}}},
    {OpCode::PadV2, 0, {{kI8, 2}, {kI16, 3}, {kBool, 5}}},
    {OpCode::Quantize, kFirstOutput, {{kI16, 2}, {kI4, 4}}},
    {OpCode::Range, 0, {{kI64, 2}}},
    {OpCode::ReduceMax, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::ReduceMin, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::ReduceProd, 0, {{kI8, 2}, {kI16, 2}}},
    {OpCode::Relu, 0, {{kI8, 2}, {kU8, 2}, {kI16, 3}}},
    {OpCode::Relu6, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::ReverseV2, 0, {{kBool, 2}, {kI8, 3}}},
    {OpCode::Rsqrt, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::Select, 1, {{kI8, 2}, {kU32, 4}}},
    {OpCode::SelectV2, 1, {{kU32, 2}}},
    {OpCode::Sign, 0, {{kI32, 2}}},
    {OpCode::Sin, 0, {{kF16, 2}}},
    {OpCode::Slice, 0, {{kI8, 2}, {kText, 3}, {kI16, 4}, {kU32, 6}, {kI4, 7}, {kF16, 8}}},
    {OpCode::Softmax, 0, {{kI8, 2}, {kI16, 3}, {kF16, 4}}},
    {OpCode::Split, 1, {{kI8, 2}, {kI32, 3}, {kI16, 4}}},
    {OpCode::SplitV, 0, {{kI8, 2}}},
    {OpCode::Sqrt, 0, {{kI8, 2}, {kI16, 2}}},
    {OpCode::SquaredDifference, 0, {{kI8, 2}}},
    {OpCode::Squeeze, 0, {{kText, 2}}},
    {OpCode::StridedSlice, 0, {{kI8, 2}, {kBool, 3}, {kText, 5}, {kU32, 7}}},
    {OpCode::Sub, 0, {{kI8, 2}, {kI64, 4}}},
    {OpCode::Sum, 0, {{kI8, 2}, {kI16, 2}}},
    {OpCode::Tanh, 0, {{kI8, 2}, {kI16, 3}}},
    {OpCode::Tile, 0, {{kText, 2}, {kI8, 3}}},
    {OpCode::Transpose, 0, {{kI8, 2}, {kBool, 3}, {kI16, 5}, {kI4, 7}, {kBf16, 8}, {kF16, 9}}},
    {OpCode::Unpack, 0, {{kI8, 2}, {kU8, 2}, {kBool, 3}, {kI16, 4}, {kF16, 5}, {kBf16, 5}}},
};

/// An operator's tensors. One that is missing reads as a plain float32 scalar.
class VersionedOperands {
 public:
  VersionedOperands(const Operator& op, const Graph& graph) : op_(op), graph_(graph) {}

  const Tensor& operator[](int operand) const {
    static const Tensor kMissing;
    const TensorId output = op_.outputs.empty() ? kNoTensor : op_.outputs[0];
    const TensorId id = operand == kFirstOutput ? output : op_.input(operand);
    return id == kNoTensor ? kMissing : graph_.tensors[id];
  }

 private:
  const Operator& op_;
  const Graph& graph_;
};

int version_if(bool condition, int version) { return condition ? version : 1; }

bool has_many_scales(const Tensor& tensor) {
  return tensor.quantization.scales.size() > 1 || tensor.quantization.block_size > 0;
}

int version_by_types(OpCode code, const VersionedOperands& operands) {
  int version = 1;
  for (const TypeRule& rule : kTypeRules) {
    if (rule.code != code) continue;
    for (const TypeVersion& entry : rule.versions) {
      if (entry.type == operands[rule.operand].type) version = std::max<int>(version, entry.version);
    }
  }
  return version;
}

/// For the operators that multiply an input by weights.
int version_by_weights(const Operator& op, const Tensor& input, const Tensor& weights) {
  const Options& options = op.options;
  const bool dynamic = input.type == kF32 && (weights.type == kI8 || weights.type == kI4);
  const bool by_channel = dynamic && has_many_scales(weights);
  const bool typed_bias = input.type == kI16 && options.quantized_bias_type != kF32;
  switch (op.code) {
    case OpCode::FullyConnected:
      return std::max({version_if(options.shuffled_weights, 2), version_if(options.keep_dims, 5),
                       version_if(op.inputs.size() == 2, 6),
                       version_if(dynamic && options.asymmetric_quantize_inputs, 9),
                       version_if(typed_bias, 11), version_if(by_channel, 12),
                       version_if(input.type == kI16 && weights.type == kI4, 13),
                       version_if(weights.quantization.block_size > 0, kBlockwiseVersion)});
    case OpCode::Conv2d:
      return std::max({version_if(by_channel, 5), version_if(input.shape[3] > weights.shape[3], 6),
                       version_if(typed_bias, 8)});
    case OpCode::DepthwiseConv2d:
      return std::max({version_if(options.dilation_height != 1 || options.dilation_width != 1, 2),
                       version_if(dynamic, 4), version_if(by_channel, 6)});
    case OpCode::BatchMatmul:
      return version_if(dynamic && options.asymmetric_quantize_inputs, 4);
    default:
      return 1;
  }
}

int version_by_arithmetic(const Operator& op, const Tensor& left, const Tensor& right, const Tensor& output) {
  const bool plain_int16 = left.type == kI16 && !left.quantization.present();
  const bool wide_broadcast =
      left.shape != right.shape && std::max(left.shape.rank(), right.shape.rank()) > 4;
  const float gain = left.quantization.scale() * right.quantization.scale();
  switch (op.code) {
    case OpCode::Abs:
      return version_if(plain_int16, 4);
    case OpCode::Add:
      return version_if(plain_int16, 5);
    case OpCode::Sub:
      return std::max(version_if(wide_broadcast, 3),
                      version_if(left.type == kI16 && !op.options.power_of_two_scale, 5));
    case OpCode::Mul:
      return std::max(version_if(left.quantization.present() && gain >= output.quantization.scale(), 3),
                      version_if(plain_int16, 7));
    case OpCode::Div:
      return version_if(wide_broadcast, 2);
    case OpCode::Maximum:
    case OpCode::Minimum:
      return version_if(wide_broadcast, 3);
    default:
      return 1;
  }
}

int version_by_form(const Operator& op, const VersionedOperands& operands) {
  const Options& options = op.options;
  const int rank = operands[0].shape.rank();
  switch (op.code) {
    case OpCode::BroadcastTo:
      return 2;
    case OpCode::Dequantize:
      return version_if(has_many_scales(operands[0]), 5);
    case OpCode::Quantize:
      return version_if(has_many_scales(operands[kFirstOutput]), 3);
    case OpCode::EmbeddingLookup:
      return version_if(has_many_scales(operands[1]), 4);
    case OpCode::Gather:
      return version_if(options.batch_dims != 0, 5);
    case OpCode::Pad:
    case OpCode::PadV2:
      return version_if(rank > 4, 4);
    case OpCode::Select:
      return version_if(operands[kFirstOutput].shape.rank() > 4, 3);
    case OpCode::Slice:
      return version_if(rank > 4, 5);
    case OpCode::StridedSlice:
      return std::max({version_if(rank > 4, 4), version_if(options.ellipsis_mask || options.new_axis_mask, 6),
                       version_if(options.end_is_offset, 8)});
    case OpCode::Transpose:
      return std::max({version_if(rank > 4, 4), version_if(rank > 5, 6), version_if(rank > 6, 8)});
    case OpCode::Where:
      return version_if(operands[0].type != kBool, 2);
    default:
      return 1;
  }
}

}  // namespace

int32_t operator_version(const Operator& op, const Graph& graph) {
  if (!is_known(op.code)) return op.version;
  const VersionedOperands operands(op, graph);
  return std::max({version_by_types(op.code, operands), version_by_weights(op, operands[0], operands[1]),
                   version_by_arithmetic(op, operands[0], operands[1], operands[kFirstOutput]),
                   version_by_form(op, operands)});
}

}  // namespace textlite

#include "device/graph/op_table.h"

#include <algorithm>
#include <array>

#include "device/base/error.h"

namespace textlite {
namespace {

// clang-format off
constexpr auto kBuiltinNames = std::to_array<const char*>({
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE", "DEQUANTIZE",
    "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP", "L2_NORMALIZATION", "L2_POOL_2D",
    "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION", "LSTM", "MAX_POOL_2D", "MUL", "RELU",
    "RELU_N1_TO_1", "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN", "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH",
    "CONCAT_EMBEDDINGS", "SKIP_GRAM", "CALL", "CUSTOM", "EMBEDDING_LOOKUP_SPARSE", "PAD",
    "UNIDIRECTIONAL_SEQUENCE_RNN", "GATHER", "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND", "TRANSPOSE", "MEAN",
    "SUB", "DIV", "SQUEEZE", "UNIDIRECTIONAL_SEQUENCE_LSTM", "STRIDED_SLICE", "BIDIRECTIONAL_SEQUENCE_RNN",
    "EXP", "TOPK_V2", "SPLIT", "LOG_SOFTMAX", "DELEGATE", "BIDIRECTIONAL_SEQUENCE_LSTM", "CAST", "PRELU",
    "MAXIMUM", "ARG_MAX", "MINIMUM", "LESS", "NEG", "PADV2", "GREATER", "GREATER_EQUAL", "LESS_EQUAL",
    "SELECT", "SLICE", "SIN", "TRANSPOSE_CONV", "SPARSE_TO_DENSE", "TILE", "EXPAND_DIMS", "EQUAL",
    "NOT_EQUAL", "LOG", "SUM", "SQRT", "RSQRT", "SHAPE", "POW", "ARG_MIN", "FAKE_QUANT", "REDUCE_PROD",
    "REDUCE_MAX", "PACK", "LOGICAL_OR", "ONE_HOT", "LOGICAL_AND", "LOGICAL_NOT", "UNPACK", "REDUCE_MIN",
    "FLOOR_DIV", "REDUCE_ANY", "SQUARE", "ZEROS_LIKE", "FILL", "FLOOR_MOD", "RANGE",
    "RESIZE_NEAREST_NEIGHBOR", "LEAKY_RELU", "SQUARED_DIFFERENCE", "MIRROR_PAD", "ABS", "SPLIT_V", "UNIQUE",
    "CEIL", "REVERSE_V2", "ADD_N", "GATHER_ND", "COS", "WHERE", "RANK", "ELU", "REVERSE_SEQUENCE",
    "MATRIX_DIAG", "QUANTIZE", "MATRIX_SET_DIAG", "ROUND", "HARD_SWISH", "IF", "WHILE",
    "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "SCATTER_ND", "SELECT_V2", "DENSIFY", "SEGMENT_SUM",
    "BATCH_MATMUL", "PLACEHOLDER_FOR_GREATER_OP_CODES", "CUMSUM", "CALL_ONCE", "BROADCAST_TO", "RFFT2D",
    "CONV_3D", "IMAG", "REAL", "COMPLEX_ABS", "HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT",
    "HASHTABLE_SIZE", "REDUCE_ALL", "CONV_3D_TRANSPOSE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE",
    "BROADCAST_ARGS", "RANDOM_STANDARD_NORMAL", "BUCKETIZE", "RANDOM_UNIFORM", "MULTINOMIAL", "GELU",
    "DYNAMIC_UPDATE_SLICE", "RELU_0_TO_1", "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MAX",
    "UNSORTED_SEGMENT_SUM", "ATAN2", "UNSORTED_SEGMENT_MIN", "SIGN", "BITCAST", "BITWISE_XOR", "RIGHT_SHIFT",
    "STABLEHLO_LOGISTIC", "STABLEHLO_ADD", "STABLEHLO_DIVIDE", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM",
    "STABLEHLO_RESHAPE", "STABLEHLO_CLAMP", "STABLEHLO_CONCATENATE", "STABLEHLO_BROADCAST_IN_DIM",
    "STABLEHLO_CONVOLUTION", "STABLEHLO_SLICE", "STABLEHLO_CUSTOM_CALL", "STABLEHLO_REDUCE", "STABLEHLO_ABS",
    "STABLEHLO_AND", "STABLEHLO_COSINE", "STABLEHLO_EXPONENTIAL", "STABLEHLO_FLOOR", "STABLEHLO_LOG",
    "STABLEHLO_MINIMUM", "STABLEHLO_NEGATE", "STABLEHLO_OR", "STABLEHLO_POWER", "STABLEHLO_REMAINDER",
    "STABLEHLO_RSQRT", "STABLEHLO_SELECT", "STABLEHLO_SUBTRACT", "STABLEHLO_TANH", "STABLEHLO_SCATTER",
    "STABLEHLO_COMPARE", "STABLEHLO_CONVERT", "STABLEHLO_DYNAMIC_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE",
    "STABLEHLO_PAD", "STABLEHLO_IOTA", "STABLEHLO_DOT_GENERAL", "STABLEHLO_REDUCE_WINDOW", "STABLEHLO_SORT",
    "STABLEHLO_WHILE", "STABLEHLO_GATHER", "STABLEHLO_TRANSPOSE", "DILATE", "STABLEHLO_RNG_BIT_GENERATOR",
    "REDUCE_WINDOW", "STABLEHLO_COMPOSITE", "STABLEHLO_SHIFT_LEFT", "STABLEHLO_CBRT", "STABLEHLO_CASE",
});
// clang-format on

constexpr size_t kAnyCount = SIZE_MAX;

struct OperandCounts {
  size_t least_inputs;
  size_t most_inputs;
  size_t most_outputs = 1;
};

/// No inputs at all for an operator that is not known.
OperandCounts operand_counts_of(OpCode code) {
  // clang-format off
  switch (code) {
    case OpCode::Abs: case OpCode::AveragePool2d: case OpCode::Cast: case OpCode::Ceil: case OpCode::Cos:
    case OpCode::Dequantize: case OpCode::Exp: case OpCode::Floor: case OpCode::Gelu: case OpCode::HardSwish:
    case OpCode::L2Normalization: case OpCode::LeakyRelu: case OpCode::Log: case OpCode::LogSoftmax:
    case OpCode::LogicalNot: case OpCode::Logistic: case OpCode::MaxPool2d: case OpCode::Neg:
    case OpCode::Quantize: case OpCode::Rank: case OpCode::Relu: case OpCode::Relu6: case OpCode::ReluN1To1:
    case OpCode::Round: case OpCode::Rsqrt: case OpCode::Shape: case OpCode::Sign: case OpCode::Sin:
    case OpCode::Softmax: case OpCode::Sqrt: case OpCode::Square: case OpCode::Squeeze: case OpCode::Tanh:
    case OpCode::Where: case OpCode::ZerosLike:
      return {1, 1};
    case OpCode::Unpack:
      return {1, 1, kAnyCount};
    case OpCode::Reshape:
      return {1, 2};
    case OpCode::AddN: case OpCode::Concatenation: case OpCode::Pack:
      return {1, kAnyCount};
    case OpCode::Add: case OpCode::ArgMax: case OpCode::ArgMin: case OpCode::BatchMatmul:
    case OpCode::BroadcastArgs: case OpCode::BroadcastTo: case OpCode::Cumsum: case OpCode::Div:
    case OpCode::EmbeddingLookup: case OpCode::Equal: case OpCode::ExpandDims: case OpCode::Fill:
    case OpCode::FloorDiv: case OpCode::FloorMod: case OpCode::Gather: case OpCode::GatherNd:
    case OpCode::Greater: case OpCode::GreaterEqual: case OpCode::Less: case OpCode::LessEqual:
    case OpCode::LogicalAnd: case OpCode::LogicalOr: case OpCode::Maximum: case OpCode::Mean:
    case OpCode::Minimum: case OpCode::Mul: case OpCode::NotEqual: case OpCode::Pad: case OpCode::Pow:
    case OpCode::Prelu: case OpCode::ReduceAll: case OpCode::ReduceAny: case OpCode::ReduceMax:
    case OpCode::ReduceMin: case OpCode::ReduceProd: case OpCode::ReverseV2: case OpCode::SquaredDifference:
    case OpCode::Sub: case OpCode::Sum: case OpCode::Tile: case OpCode::Transpose:
      return {2, 2};
    case OpCode::Split:
      return {2, 2, kAnyCount};
    case OpCode::Conv2d: case OpCode::DepthwiseConv2d: case OpCode::FullyConnected: case OpCode::PadV2:
      return {2, 3};
    case OpCode::DynamicUpdateSlice: case OpCode::Range: case OpCode::Select: case OpCode::SelectV2:
    case OpCode::ScatterNd: case OpCode::Slice:
      return {3, 3};
    case OpCode::SplitV:
      return {3, 3, kAnyCount};
    case OpCode::OneHot: case OpCode::StridedSlice:
      return {4, 4};
    // With no default, the compiler names any operator that is missing here.
    case OpCode::Custom:
      break;
  }
  // clang-format on
  return {0, 0};
}

}  // namespace

std::string_view name_of(OpCode code) {
  const auto index = static_cast<size_t>(code);
  return index < kBuiltinNames.size() ? kBuiltinNames[index] : "";
}

std::string operator_name(const Operator& op) {
  if (op.code == OpCode::Custom && !op.custom_name.empty()) return op.custom_name;
  const std::string_view name = name_of(op.code);
  return name.empty() ? fmt::format("builtin operator {}", static_cast<int>(op.code)) : std::string(name);
}

bool is_known(OpCode code) { return operand_counts_of(code).most_inputs > 0; }

void check_operand_counts(const Operator& op) {
  if (!is_known(op.code)) return;
  const OperandCounts counts = operand_counts_of(op.code);
  const size_t inputs = op.inputs.size();
  if (inputs < counts.least_inputs) {
    fail(ErrorCode::Damaged, "it has {} inputs, but needs {}", inputs, counts.least_inputs);
  }
  if (inputs > counts.most_inputs) {
    fail(ErrorCode::Damaged, "it has {} inputs, but takes {} at most", inputs, counts.most_inputs);
  }
  const size_t needed = counts.most_inputs == kAnyCount ? inputs : counts.least_inputs;
  for (size_t index = 0; index < needed; ++index) {
    if (op.inputs[index] == kNoTensor) fail(ErrorCode::Damaged, "input {} is missing", index);
  }
  if (op.outputs.empty() || std::ranges::count(op.outputs, kNoTensor) > 0) {
    fail(ErrorCode::Damaged, "an output is missing");
  }
  if (op.outputs.size() > counts.most_outputs) {
    fail(ErrorCode::Damaged, "it has {} outputs, but gives one", op.outputs.size());
  }
}

}  // namespace textlite

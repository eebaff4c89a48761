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
  OpCode code;
  size_t least_inputs;
  size_t most_inputs;
  size_t most_outputs = 1;
};

constexpr auto kOperandCounts = std::to_array<OperandCounts>({
    {OpCode::Add, 2, 2},
    {OpCode::AveragePool2d, 1, 1},
    {OpCode::Concatenation, 1, kAnyCount},
    {OpCode::Conv2d, 2, 3},
    {OpCode::DepthwiseConv2d, 2, 3},
    {OpCode::Dequantize, 1, 1},
    {OpCode::EmbeddingLookup, 2, 2},
    {OpCode::Floor, 1, 1},
    {OpCode::FullyConnected, 2, 3},
    {OpCode::L2Normalization, 1, 1},
    {OpCode::Logistic, 1, 1},
    {OpCode::MaxPool2d, 1, 1},
    {OpCode::Mul, 2, 2},
    {OpCode::Relu, 1, 1},
    {OpCode::ReluN1To1, 1, 1},
    {OpCode::Relu6, 1, 1},
    {OpCode::Reshape, 1, 2},
    {OpCode::Softmax, 1, 1},
    {OpCode::Tanh, 1, 1},
    {OpCode::Pad, 2, 2},
    {OpCode::Gather, 2, 2},
    {OpCode::Transpose, 2, 2},
    {OpCode::Mean, 2, 2},
    {OpCode::Sub, 2, 2},
    {OpCode::Div, 2, 2},
    {OpCode::Squeeze, 1, 1},
    {OpCode::StridedSlice, 4, 4},
    {OpCode::Exp, 1, 1},
    {OpCode::Split, 2, 2, kAnyCount},
    {OpCode::LogSoftmax, 1, 1},
    {OpCode::Cast, 1, 1},
    {OpCode::Prelu, 2, 2},
    {OpCode::Maximum, 2, 2},
    {OpCode::ArgMax, 2, 2},
    {OpCode::Minimum, 2, 2},
    {OpCode::Less, 2, 2},
    {OpCode::Neg, 1, 1},
    {OpCode::PadV2, 2, 3},
    {OpCode::Greater, 2, 2},
    {OpCode::GreaterEqual, 2, 2},
    {OpCode::LessEqual, 2, 2},
    {OpCode::Select, 3, 3},
    {OpCode::Slice, 3, 3},
    {OpCode::Sin, 1, 1},
    {OpCode::Tile, 2, 2},
    {OpCode::ExpandDims, 2, 2},
    {OpCode::Equal, 2, 2},
    {OpCode::NotEqual, 2, 2},
    {OpCode::Log, 1, 1},
    {OpCode::Sum, 2, 2},
    {OpCode::Sqrt, 1, 1},
    {OpCode::Rsqrt, 1, 1},
    {OpCode::Shape, 1, 1},
    {OpCode::Pow, 2, 2},
    {OpCode::ArgMin, 2, 2},
    {OpCode::ReduceProd, 2, 2},
    {OpCode::ReduceMax, 2, 2},
    {OpCode::Pack, 1, kAnyCount},
    {OpCode::LogicalOr, 2, 2},
    {OpCode::OneHot, 4, 4},
    {OpCode::LogicalAnd, 2, 2},
    {OpCode::LogicalNot, 1, 1},
    {OpCode::Unpack, 1, 1, kAnyCount},
    {OpCode::ReduceMin, 2, 2},
    {OpCode::FloorDiv, 2, 2},
    {OpCode::ReduceAny, 2, 2},
    {OpCode::Square, 1, 1},
    {OpCode::ZerosLike, 1, 1},
    {OpCode::Fill, 2, 2},
    {OpCode::FloorMod, 2, 2},
    {OpCode::Range, 3, 3},
    {OpCode::LeakyRelu, 1, 1},
    {OpCode::SquaredDifference, 2, 2},
    {OpCode::Abs, 1, 1},
    {OpCode::SplitV, 3, 3, kAnyCount},
    {OpCode::Ceil, 1, 1},
    {OpCode::ReverseV2, 2, 2},
    {OpCode::AddN, 1, kAnyCount},
    {OpCode::GatherNd, 2, 2},
    {OpCode::Cos, 1, 1},
    {OpCode::Where, 1, 1},
    {OpCode::Rank, 1, 1},
    {OpCode::Quantize, 1, 1},
    {OpCode::Round, 1, 1},
    {OpCode::HardSwish, 1, 1},
    {OpCode::SelectV2, 3, 3},
    {OpCode::BatchMatmul, 2, 2},
    {OpCode::Cumsum, 2, 2},
    {OpCode::BroadcastTo, 2, 2},
    {OpCode::ReduceAll, 2, 2},
    {OpCode::BroadcastArgs, 2, 2},
    {OpCode::Gelu, 1, 1},
    {OpCode::DynamicUpdateSlice, 3, 3},
    {OpCode::Sign, 1, 1},
});
static_assert(std::ranges::is_sorted(kOperandCounts, {}, &OperandCounts::code));

constexpr auto kKnownOpCodes = [] {
  std::array<OpCode, kOperandCounts.size()> codes{};
  std::ranges::transform(kOperandCounts, codes.begin(), &OperandCounts::code);
  return codes;
}();

const OperandCounts* operand_counts_of(OpCode code) {
  const auto* found = std::ranges::lower_bound(kOperandCounts, code, {}, &OperandCounts::code);
  return found != kOperandCounts.end() && found->code == code ? found : nullptr;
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

std::span<const OpCode> known_op_codes() { return kKnownOpCodes; }

bool is_known(OpCode code) { return operand_counts_of(code) != nullptr; }

void check_operand_counts(const Operator& op) {
  const OperandCounts* counts = operand_counts_of(op.code);
  if (counts == nullptr) return;
  const size_t inputs = op.inputs.size();
  if (inputs < counts->least_inputs) {
    fail(ErrorCode::Damaged, "it has {} inputs, but needs {}", inputs, counts->least_inputs);
  }
  if (inputs > counts->most_inputs) {
    fail(ErrorCode::Damaged, "it has {} inputs, but takes {} at most", inputs, counts->most_inputs);
  }
  const size_t needed = counts->most_inputs == kAnyCount ? inputs : counts->least_inputs;
  for (size_t index = 0; index < needed; ++index) {
    if (op.inputs[index] == kNoTensor) fail(ErrorCode::Damaged, "input {} is missing", index);
  }
  if (op.outputs.empty() || std::ranges::count(op.outputs, kNoTensor) > 0) {
    fail(ErrorCode::Damaged, "an output is missing");
  }
  if (op.outputs.size() > counts->most_outputs) {
    fail(ErrorCode::Damaged, "it has {} outputs, but gives one", op.outputs.size());
  }
}

}  // namespace textlite

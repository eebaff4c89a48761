#include "tools/write/releases.h"

#include <algorithm>
#include <charconv>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "tools/write/operator_versions.h"

namespace textlite {
namespace {

/// The builtin operators that stock LiteRT runs, in order of name, each with the releases that brought its
/// versions 1, 2 and so on. A dash stands for a version that it refuses.
constexpr std::string_view kOperatorReleases[] = {
    "ABS 1.13 2.4 2.5 2.6 2.12",
    "ADD 1.5 1.14 2.4 2.6 2.13 2.23",
    "ADD_N 1.14",
    "ARG_MAX 1.9 1.14 2.9",
    "ARG_MIN 1.9 1.14 2.9",
    "ASSIGN_VARIABLE 2.6",
    "ATAN2 2.10",
    "AVERAGE_POOL_2D 1.5 1.14 2.3",
    "BATCH_MATMUL 2.3 2.3 2.4 2.5",
    "BATCH_TO_SPACE_ND 1.6 1.14 2.3 2.12",
    "BIDIRECTIONAL_SEQUENCE_LSTM 1.14 1.14 1.14",
    "BIDIRECTIONAL_SEQUENCE_RNN 1.14 1.14 2.3",
    "BITCAST 2.13",
    "BITWISE_XOR 2.13",
    "BROADCAST_ARGS 2.6",
    "BROADCAST_TO - 2.5 2.5 2.23",
    "BUCKETIZE 2.8",
    "CALL_ONCE 2.5",
    "CAST 1.5 2.7 2.8 2.9 2.12 2.15 2.17 2.21 2.23",
    "CEIL 1.14",
    "COMPLEX_ABS 2.5",
    "CONCATENATION 1.5 1.14 2.3 2.14 2.21 2.23 2.23",
    "CONV_2D 1.5 1.14 1.14 2.3 2.4 2.9 2.11 2.15",
    "CONV_3D 2.5",
    "CONV_3D_TRANSPOSE 2.6",
    "COS 1.14 2.23",
    "CUMSUM 2.4",
    "DENSIFY 2.2",
    "DEPTHWISE_CONV_2D 1.5 1.12 1.14 2.2 2.3 2.3 2.11",
    "DEPTH_TO_SPACE 2.1 2.5",
    "DEQUANTIZE 1.13.1 1.14 1.15 2.2 2.7 2.18 2.21 2.22 2.23",
    "DILATE 2.15",
    "DIV 1.6 2.3",
    "DYNAMIC_UPDATE_SLICE 2.9 2.17 2.19 2.20 2.21 2.22",
    "ELU 1.14",
    "EMBEDDING_LOOKUP 1.13 1.14 1.14 2.18 2.21",
    "EMBEDDING_LOOKUP_SPARSE 1.5",
    "EQUAL 1.14 1.14 2.3 2.13 2.21",
    "EXP 1.7 2.12",
    "EXPAND_DIMS 1.10",
    "FAKE_QUANT 1.5 1.10",
    "FILL 1.13 2.3 2.5 2.12 2.23",
    "FLOOR 1.9",
    "FLOOR_DIV 1.14 1.14 2.13",
    "FLOOR_MOD 1.13 2.13",
    "FULLY_CONNECTED 1.5 1.10 1.14 1.14 2.0 2.1 2.3 2.3 2.3 2.11 2.15 2.17 2.18 2.21",
    "GATHER 1.6 1.14 1.15 2.4 2.5 2.13 2.15 2.23",
    "GATHER_ND 1.14 2.3 2.5 2.13 2.16 2.23",
    "GELU 2.9 2.9 2.23",
    "GREATER 1.14 1.14",
    "GREATER_EQUAL 1.14 1.14 2.13",
    "HARD_SWISH 1.15",
    "HASHTABLE 2.5",
    "HASHTABLE_FIND 2.5",
    "HASHTABLE_IMPORT 2.5",
    "HASHTABLE_LOOKUP 1.5",
    "HASHTABLE_SIZE 2.5",
    "IF 1.15",
    "IMAG 2.5",
    "L2_NORMALIZATION 1.5 1.14",
    "L2_POOL_2D 1.5",
    "LEAKY_RELU 1.13.1 2.3",
    "LESS 1.14 1.14 2.13",
    "LESS_EQUAL 1.14 1.14",
    "LOCAL_RESPONSE_NORMALIZATION 1.5",
    "LOG 1.14 2.15",
    "LOGICAL_AND 1.11",
    "LOGICAL_NOT 1.11",
    "LOGICAL_OR 1.11",
    "LOGISTIC 1.14 1.14 2.3",
    "LOG_SOFTMAX 1.14 1.14",
    "LSH_PROJECTION 1.5",
    "LSTM 1.7 1.10 1.14 2.3",
    "MATRIX_DIAG 1.14",
    "MATRIX_SET_DIAG 1.14",
    "MAXIMUM 1.14 1.14 2.3 2.3",
    "MAX_POOL_2D 1.5 1.14 2.3",
    "MEAN 1.6 1.14 2.4",
    "MINIMUM 1.14 1.14 2.3 2.3",
    "MIRROR_PAD 1.13.1 2.3 2.12",
    "MUL 1.5 1.14 1.15 2.3 2.6 2.11 2.13 2.23",
    "MULTINOMIAL 2.8",
    "NEG 1.9",
    "NON_MAX_SUPPRESSION_V4 2.1",
    "NON_MAX_SUPPRESSION_V5 2.1",
    "NOT_EQUAL 1.14 1.14 2.3 2.21",
    "ONE_HOT 1.11",
    "PACK 1.11 1.14 2.3 2.13 2.23",
    "PAD 1.5 1.14 2.4 2.6 2.20 2.23",
    "PADV2 1.9 1.14 2.4 2.6 2.20 2.23",
    "POW 1.10",
    "PRELU 1.8",
    "QUANTIZE 1.14 1.15 2.7 2.21 2.21 2.21",
    "RANDOM_STANDARD_NORMAL 2.8",
    "RANDOM_UNIFORM 2.8",
    "RANGE 1.13 2.14",
    "RANK 1.14",
    "READ_VARIABLE 2.6",
    "REAL 2.5",
    "REDUCE_ALL 2.6",
    "REDUCE_ANY 1.11",
    "REDUCE_MAX 1.11 1.14 2.5",
    "REDUCE_MIN 1.11 1.14 2.5",
    "REDUCE_PROD 1.11 2.6",
    "REDUCE_WINDOW 2.15",
    "RELU 1.5 2.1 2.5",
    "RELU6 1.5 1.14 2.5",
    "RELU_0_TO_1 2.10",
    "RELU_N1_TO_1 1.5",
    "RESHAPE 1.5",
    "RESIZE_BILINEAR 1.7 1.14 2.2 2.5",
    "RESIZE_NEAREST_NEIGHBOR 1.13.1 1.14 2.3 2.4",
    "REVERSE_SEQUENCE 1.14",
    "REVERSE_V2 1.14 2.2 2.5 2.23",
    "RFFT2D 2.5",
    "RIGHT_SHIFT 2.13",
    "RNN 1.5 1.14 2.3",
    "ROUND 1.14",
    "RSQRT 1.10 2.5 2.15",
    "SCATTER_ND 2.1",
    "SEGMENT_SUM 2.2",
    "SELECT 1.14 1.14 2.12 2.12",
    "SELECT_V2 2.2 2.12",
    "SHAPE 1.10",
    "SIGN 2.11 2.12",
    "SIN 1.9 2.23",
    "SKIP_GRAM 1.5",
    "SLICE 1.14 1.14 1.14 2.4 2.5 2.14 2.21 2.23",
    "SOFTMAX 1.5 1.14 2.3 2.23",
    "SPACE_TO_BATCH_ND 1.6 1.14 2.3 2.12",
    "SPACE_TO_DEPTH 1.5 1.14",
    "SPARSE_TO_DENSE 1.9 1.14 1.15",
    "SPLIT 1.5 1.14 1.14 2.3 2.23",
    "SPLIT_V 1.13.1 2.3 2.23",
    "SQRT 1.10 2.21",
    "SQUARE 1.12",
    "SQUARED_DIFFERENCE 1.13.1 2.5",
    "SQUEEZE 1.6 2.5",
    "STABLEHLO_ADD 2.16",
    "STABLEHLO_AND 2.17",
    "STABLEHLO_CASE 2.17",
    "STABLEHLO_COMPOSITE 2.17",
    "STABLEHLO_GATHER 2.16",
    "STABLEHLO_MAXIMUM 2.16",
    "STABLEHLO_MINIMUM 2.16",
    "STABLEHLO_MULTIPLY 2.16",
    "STABLEHLO_PAD 2.16",
    "STABLEHLO_REDUCE_WINDOW 2.16",
    "STABLEHLO_RNG_BIT_GENERATOR 2.15",
    "STABLEHLO_SCATTER 2.15",
    "STABLEHLO_SHIFT_LEFT 2.17",
    "STRIDED_SLICE 1.6 1.14 2.1 2.2 2.5 2.6 2.14 2.14",
    "SUB 1.6 1.14 2.3 2.4 2.4",
    "SUM 1.10 1.15",
    "SVDF 1.5 1.14 2.2 2.3",
    "TANH 1.14 1.14 2.3",
    "TILE 1.10.1 2.2 2.8",
    "TOPK_V2 1.7 1.14 2.13",
    "TRANSPOSE 1.6 1.14 1.15 2.3 2.4 2.12 2.14.4 2.22 2.23",
    "TRANSPOSE_CONV 1.9 2.2 2.3 2.13 2.15",
    "UNIDIRECTIONAL_SEQUENCE_LSTM 1.13.1 1.14 2.3 2.12",
    "UNIDIRECTIONAL_SEQUENCE_RNN 1.14 1.14 2.3",
    "UNIQUE 1.14",
    "UNPACK 1.11 1.14 2.2 2.3 2.22 2.23",
    "UNSORTED_SEGMENT_MAX 2.10",
    "UNSORTED_SEGMENT_MIN 2.11",
    "UNSORTED_SEGMENT_PROD 2.10",
    "UNSORTED_SEGMENT_SUM 2.10",
    "VAR_HANDLE 2.6",
    "WHERE 1.14 2.8",
    "WHILE 1.15",
    "ZEROS_LIKE 1.12",
};

/// A file with no operators still needs the first release that read the format.
constexpr Release kFirstRelease{{1, 5, 0}};

/// Removes the text up to the first `separator`, or all of it, and returns it.
std::string_view take_part(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

}  // namespace

Release Release::parse(std::string_view text) {
  Release release;
  for (int& number : release.numbers) {
    const std::string_view part = take_part(text, '.');
    std::from_chars(part.data(), part.data() + part.size(), number);
  }
  return release;
}

std::string Release::to_string() const { return fmt::format("{}.{}.{}", numbers[0], numbers[1], numbers[2]); }

std::optional<Release> first_release(OpCode code, int32_t version) {
  const std::string_view name = name_of(code);
  const auto* row = std::ranges::lower_bound(kOperatorReleases, name);
  std::string_view rest = row == std::end(kOperatorReleases) ? "" : *row;
  if (version < 1 || take_part(rest, ' ') != name) return std::nullopt;
  while (--version > 0 && !rest.empty()) take_part(rest, ' ');
  if (rest.empty() || rest[0] == '-') return std::nullopt;
  return Release::parse(take_part(rest, ' '));
}

RuntimeNeed unversioned_need(const Operator& op, const Graph& graph) {
  for (const TensorId id : op.inputs) {
    if (id == kNoTensor) continue;
    const Tensor& input = graph.tensors[id];
    if (input.quantization.block_size > 0) return {{{2, 21, 0}}, "quantization in blocks"};
    if (op.code == OpCode::Quantize && input.type == DType::Int8 && !op.outputs.empty() &&
        graph.tensors[op.outputs[0]].type == DType::Int16) {
      return {{{2, 22, 0}}, "QUANTIZE from int8 to int16"};
    }
    if ((op.code == OpCode::Gather && input.type == DType::Float16) ||
        (op.code == OpCode::Gelu && input.type == DType::Int16)) {
      return {{{2, 20, 0}}, fmt::format("{} of {}", name_of(op.code), name_of(input.type))};
    }
  }
  return {};
}

RuntimeNeed oldest_runtime(const ModelFile& model) {
  RuntimeNeed need{kFirstRelease};
  for (const Graph& graph : model.graphs) {
    for (const Operator& op : graph.operators) {
      const int32_t version = operator_version(op, graph);
      if (const auto release = first_release(op.code, version); release > need.release) {
        need = {*release, fmt::format("{} version {}", name_of(op.code), version)};
      }
      if (RuntimeNeed other = unversioned_need(op, graph); other.release > need.release)
        need = std::move(other);
    }
  }
  return need;
}

}  // namespace textlite

#include "tools/write/releases.h"

#include <algorithm>
#include <charconv>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "tools/io/text.h"

namespace textlite {
namespace {

/// The builtin operators that stock LiteRT runs, in order of name, each with its versions 1, 2 and so on. A
/// version is written as the release that brought it, or a dash if LiteRT refuses it. After a colon come the
/// types that need it: of the first input, of another by its index ("1=int4"), or of the output ("out=int4").
constexpr std::string_view kOperatorVersions[] = {
    "ABS 1.13 2.4:int8,uint8 2.5:int16 2.6 2.12:int32",
    "ADD 1.5 1.14:int8 2.4:int16 2.6:int64 2.13 2.23:float16",
    "ADD_N 1.14",
    "ARG_MAX 1.9 1.14:int8 2.9:bool",
    "ARG_MIN 1.9 1.14:int8 2.9:bool",
    "ASSIGN_VARIABLE 2.6",
    "ATAN2 2.10",
    "AVERAGE_POOL_2D 1.5 1.14:int8 2.3:int16",
    "BATCH_MATMUL 2.3 2.3:int8 2.4:int16 2.5",
    "BATCH_TO_SPACE_ND 1.6 1.14 2.3 2.12",
    "BIDIRECTIONAL_SEQUENCE_LSTM 1.14 1.14 1.14",
    "BIDIRECTIONAL_SEQUENCE_RNN 1.14 1.14 2.3",
    "BITCAST 2.13",
    "BITWISE_XOR 2.13",
    "BROADCAST_ARGS 2.6",
    "BROADCAST_TO - 2.5 2.5:int8,int16 2.23",
    "BUCKETIZE 2.8",
    "CALL_ONCE 2.5",
    ("CAST 1.5 2.7:uint32,out=uint32 2.8:int8,out=int8 2.9:uint16,out=uint16 "
     "2.12:float16,float64,out=float16,out=float64 2.15:int4 2.17:bfloat16,out=bfloat16 2.21 2.23"),
    "CEIL 1.14",
    "COMPLEX_ABS 2.5",
    "CONCATENATION 1.5 1.14:int8 2.3:int16 2.14:uint32 2.21:int4 2.23:float16 2.23",
    "CONV_2D 1.5 1.14:1=int8 1.14:int8 2.3:int16 2.4 2.9 2.11:1=int4 2.15",
    "CONV_3D 2.5",
    "CONV_3D_TRANSPOSE 2.6",
    "COS 1.14 2.23:float16",
    "CUMSUM 2.4",
    "DENSIFY 2.2",
    "DEPTHWISE_CONV_2D 1.5 1.12 1.14:int8 2.2 2.3:int16 2.3 2.11:1=int4",
    "DEPTH_TO_SPACE 2.1 2.5",
    "DEQUANTIZE 1.13.1 1.14:int8 1.15:int16,float16 2.2 2.7 2.18:int4 2.21 2.22 2.23",
    "DILATE 2.15",
    "DIV 1.6 2.3",
    "DYNAMIC_UPDATE_SLICE 2.9 2.17:2=int64 2.19:float16 2.20:int16 2.21:int4 2.22:bfloat16",
    "ELU 1.14",
    "EMBEDDING_LOOKUP 1.13 1.14 1.14 2.18:1=int4 2.21",
    "EMBEDDING_LOOKUP_SPARSE 1.5",
    "EQUAL 1.14 1.14:int8 2.3:string 2.13 2.21:int16",
    "EXP 1.7 2.12:int8,int16",
    "EXPAND_DIMS 1.10",
    "FAKE_QUANT 1.5 1.10",
    "FILL 1.13 2.3:1=bool,1=string 2.5:1=int8,1=int16 2.12:1=float16 2.23",
    "FLOOR 1.9",
    "FLOOR_DIV 1.14 1.14:float32 2.13:int8,int16",
    "FLOOR_MOD 1.13 2.13:int8,int16",
    "FULLY_CONNECTED 1.5 1.10 1.14:1=int8 1.14:int8 2.0 2.1 2.3:int16 2.3 2.3 2.11 2.15 2.17 2.18 2.21",
    "GATHER 1.6 1.14:int8 1.15:bool 2.4:int16 2.5 2.13:1=int16 2.15:int4 2.23",
    "GATHER_ND 1.14 2.3:string 2.5:int16 2.13:1=int16 2.16:bool 2.23",
    "GELU 2.9 2.9:int8,uint8,int16 2.23:float16",
    "GREATER 1.14 1.14:int8",
    "GREATER_EQUAL 1.14 1.14:int8 2.13:int16",
    "HARD_SWISH 1.15",
    "HASHTABLE 2.5",
    "HASHTABLE_FIND 2.5",
    "HASHTABLE_IMPORT 2.5",
    "HASHTABLE_LOOKUP 1.5",
    "HASHTABLE_SIZE 2.5",
    "IF 1.15",
    "IMAG 2.5",
    "L2_NORMALIZATION 1.5 1.14:int8",
    "L2_POOL_2D 1.5",
    "LEAKY_RELU 1.13.1 2.3:int16",
    "LESS 1.14 1.14:int8 2.13:int16",
    "LESS_EQUAL 1.14 1.14:int8",
    "LOCAL_RESPONSE_NORMALIZATION 1.5",
    "LOG 1.14 2.15:int8,int16",
    "LOGICAL_AND 1.11",
    "LOGICAL_NOT 1.11",
    "LOGICAL_OR 1.11",
    "LOGISTIC 1.14 1.14:int8 2.3:int16",
    "LOG_SOFTMAX 1.14 1.14:int8",
    "LSH_PROJECTION 1.5",
    "LSTM 1.7 1.10 1.14 2.3",
    "MATRIX_DIAG 1.14",
    "MATRIX_SET_DIAG 1.14",
    "MAXIMUM 1.14 1.14:int8 2.3 2.3:int16",
    "MAX_POOL_2D 1.5 1.14:int8 2.3:int16",
    "MEAN 1.6 1.14:int8 2.4:int16",
    "MINIMUM 1.14 1.14:int8 2.3 2.3:int16",
    "MIRROR_PAD 1.13.1 2.3 2.12",
    "MUL 1.5 1.14:int8 1.15 2.3:int16 2.6:int64 2.11:complex64 2.13:uint32 2.23:float16",
    "MULTINOMIAL 2.8",
    "NEG 1.9",
    "NON_MAX_SUPPRESSION_V4 2.1",
    "NON_MAX_SUPPRESSION_V5 2.1",
    "NOT_EQUAL 1.14 1.14:int8 2.3:string 2.21:int16",
    "ONE_HOT 1.11",
    "PACK 1.11 1.14:int8 2.3:int16 2.13:uint32 2.23",
    "PAD 1.5 1.14:int8 2.4:int16 2.6 2.20:bool 2.23",
    "PADV2 1.9 1.14:int8 2.4:int16 2.6 2.20:bool 2.23",
    "POW 1.10",
    "PRELU 1.8",
    "QUANTIZE 1.14 1.15:out=int16 2.7 2.21:out=int4 2.21 2.21",
    "RANDOM_STANDARD_NORMAL 2.8",
    "RANDOM_UNIFORM 2.8",
    "RANGE 1.13 2.14:int64",
    "RANK 1.14",
    "READ_VARIABLE 2.6",
    "REAL 2.5",
    "REDUCE_ALL 2.6",
    "REDUCE_ANY 1.11",
    "REDUCE_MAX 1.11 1.14:int8 2.5:int16",
    "REDUCE_MIN 1.11 1.14:int8 2.5:int16",
    "REDUCE_PROD 1.11 2.6:int8,int16",
    "REDUCE_WINDOW 2.15",
    "RELU 1.5 2.1:int8,uint8 2.5:int16",
    "RELU6 1.5 1.14:int8 2.5:int16",
    "RELU_0_TO_1 2.10",
    "RELU_N1_TO_1 1.5",
    "RESHAPE 1.5",
    "RESIZE_BILINEAR 1.7 1.14 2.2 2.5",
    "RESIZE_NEAREST_NEIGHBOR 1.13.1 1.14 2.3 2.4",
    "REVERSE_SEQUENCE 1.14",
    "REVERSE_V2 1.14 2.2:bool 2.5:int8 2.23",
    "RFFT2D 2.5",
    "RIGHT_SHIFT 2.13",
    "RNN 1.5 1.14 2.3",
    "ROUND 1.14",
    "RSQRT 1.10 2.5:int8 2.15:int16",
    "SCATTER_ND 2.1",
    "SEGMENT_SUM 2.2",
    "SELECT 1.14 1.14:1=int8 2.12 2.12:1=uint32",
    "SELECT_V2 2.2 2.12:1=uint32",
    "SHAPE 1.10",
    "SIGN 2.11 2.12:int32",
    "SIN 1.9 2.23:float16",
    "SKIP_GRAM 1.5",
    "SLICE 1.14 1.14:int8 1.14:string 2.4:int16 2.5 2.14:uint32 2.21:int4 2.23:float16",
    "SOFTMAX 1.5 1.14:int8 2.3:int16 2.23:float16",
    "SPACE_TO_BATCH_ND 1.6 1.14 2.3 2.12",
    "SPACE_TO_DEPTH 1.5 1.14",
    "SPARSE_TO_DENSE 1.9 1.14 1.15",
    "SPLIT 1.5 1.14:1=int8 1.14:1=int32 2.3:1=int16 2.23",
    "SPLIT_V 1.13.1 2.3:int8 2.23",
    "SQRT 1.10 2.21:int8,int16",
    "SQUARE 1.12",
    "SQUARED_DIFFERENCE 1.13.1 2.5:int8",
    "SQUEEZE 1.6 2.5:string",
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
    "STRIDED_SLICE 1.6 1.14:int8 2.1:bool 2.2 2.5:string 2.6 2.14:uint32 2.14",
    "SUB 1.6 1.14:int8 2.3 2.4:int64 2.4",
    "SUM 1.10 1.15:int8,int16",
    "SVDF 1.5 1.14 2.2 2.3",
    "TANH 1.14 1.14:int8 2.3:int16",
    "TILE 1.10.1 2.2:string 2.8:int8",
    "TOPK_V2 1.7 1.14 2.13",
    "TRANSPOSE 1.6 1.14:int8 1.15:bool 2.3 2.4:int16 2.12 2.14.4:int4 2.22:bfloat16 2.23:float16",
    "TRANSPOSE_CONV 1.9 2.2 2.3 2.13 2.15",
    "UNIDIRECTIONAL_SEQUENCE_LSTM 1.13.1 1.14 2.3 2.12",
    "UNIDIRECTIONAL_SEQUENCE_RNN 1.14 1.14 2.3",
    "UNIQUE 1.14",
    "UNPACK 1.11 1.14:int8,uint8 2.2:bool 2.3:int16 2.22:float16,bfloat16 2.23",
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

using io::take_part;

/// The operator's row of the table, less its name. Empty if it has none.
std::string_view versions_of(OpCode code) {
  const auto* row = std::ranges::lower_bound(kOperatorVersions, name_of(code));
  std::string_view rest = row == std::end(kOperatorVersions) ? "" : *row;
  return take_part(rest, ' ') == name_of(code) ? rest : "";
}

constexpr int kFirstOutput = -1;

/// An input by its index, or the first output. One that is missing reads as a plain float32 scalar.
const Tensor& versioned_operand(const Operator& op, const Graph& graph, int operand) {
  static const Tensor kMissing;
  const TensorId output = op.outputs.empty() ? kNoTensor : op.outputs[0];
  const TensorId id = operand == kFirstOutput ? output : op.input(operand);
  return id == kNoTensor ? kMissing : graph.tensors[id];
}

int version_if(bool condition, int version) { return condition ? version : 1; }

bool has_many_scales(const Tensor& tensor) {
  return tensor.quantization.scales.size() > 1 || tensor.quantization.block_size > 0;
}

int version_by_types(const Operator& op, const Graph& graph) {
  int needed = 1;
  std::string_view versions = versions_of(op.code);
  for (int version = 1; !versions.empty(); ++version) {
    std::string_view types = take_part(versions, ' ');
    take_part(types, ':');
    while (!types.empty()) {
      std::string_view type = take_part(types, ',');
      const std::string_view place = type.find('=') == std::string_view::npos ? "0" : take_part(type, '=');
      const Tensor& operand = versioned_operand(op, graph, place == "out" ? kFirstOutput : place[0] - '0');
      if (name_of(operand.type) == type) needed = version;
    }
  }
  return needed;
}

/// For the operators that multiply an input by weights.
int version_by_weights(const Operator& op, const Tensor& input, const Tensor& weights) {
  const Options& options = op.options;
  const bool dynamic =
      input.type == DType::Float32 && (weights.type == DType::Int8 || weights.type == DType::Int4);
  const bool by_channel = dynamic && has_many_scales(weights);
  const bool typed_bias = input.type == DType::Int16 && options.quantized_bias_type != DType::Float32;
  switch (op.code) {
    case OpCode::FullyConnected:
      return std::max({version_if(options.shuffled_weights, 2), version_if(options.keep_dims, 5),
                       version_if(op.inputs.size() == 2, 6),
                       version_if(dynamic && options.asymmetric_quantize_inputs, 9),
                       version_if(typed_bias, 11), version_if(by_channel, 12),
                       version_if(input.type == DType::Int16 && weights.type == DType::Int4, 13),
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

/// For the others, by their ranks, scales and options.
int version_by_form(const Operator& op, const Tensor& left, const Tensor& right, const Tensor& output) {
  const Options& options = op.options;
  const int rank = left.shape.rank();
  const bool plain_int16 = left.type == DType::Int16 && !left.quantization.present();
  const bool wide_broadcast = left.shape != right.shape && std::max(rank, right.shape.rank()) > 4;
  const float gain = left.quantization.scale() * right.quantization.scale();
  switch (op.code) {
    case OpCode::Abs:
      return version_if(plain_int16, 4);
    case OpCode::Add:
      return version_if(plain_int16, 5);
    case OpCode::Sub:
      return std::max(version_if(wide_broadcast, 3),
                      version_if(left.type == DType::Int16 && !options.power_of_two_scale, 5));
    case OpCode::Mul:
      return std::max(version_if(left.quantization.present() && gain >= output.quantization.scale(), 3),
                      version_if(plain_int16, 7));
    case OpCode::Div:
      return version_if(wide_broadcast, 2);
    case OpCode::Maximum:
    case OpCode::Minimum:
      return version_if(wide_broadcast, 3);
    case OpCode::BroadcastTo:
      return 2;
    case OpCode::Dequantize:
      return version_if(has_many_scales(left), 5);
    case OpCode::Quantize:
      return version_if(has_many_scales(output), 3);
    case OpCode::EmbeddingLookup:
      return version_if(has_many_scales(right), 4);
    case OpCode::Gather:
      return version_if(options.batch_dims != 0, 5);
    case OpCode::Pad:
    case OpCode::PadV2:
      return version_if(rank > 4, 4);
    case OpCode::Select:
      return version_if(output.shape.rank() > 4, 3);
    case OpCode::Slice:
      return version_if(rank > 4, 5);
    case OpCode::StridedSlice:
      return std::max({version_if(rank > 4, 4), version_if(options.ellipsis_mask || options.new_axis_mask, 6),
                       version_if(options.end_is_offset, 8)});
    case OpCode::Transpose:
      return std::max({version_if(rank > 4, 4), version_if(rank > 5, 6), version_if(rank > 6, 8)});
    case OpCode::Where:
      return version_if(left.type != DType::Bool, 2);
    default:
      return 1;
  }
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
  std::string_view rest = version < 1 ? "" : versions_of(code);
  while (--version > 0 && !rest.empty()) take_part(rest, ' ');
  if (rest.empty() || rest[0] == '-') return std::nullopt;
  std::string_view entry = take_part(rest, ' ');
  return Release::parse(take_part(entry, ':'));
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

int32_t operator_version(const Operator& op, const Graph& graph) {
  if (!is_known(op.code)) return op.version;
  const Tensor& first = versioned_operand(op, graph, 0);
  const Tensor& second = versioned_operand(op, graph, 1);
  return std::max({version_by_types(op, graph), version_by_weights(op, first, second),
                   version_by_form(op, first, second, versioned_operand(op, graph, kFirstOutput))});
}

}  // namespace textlite

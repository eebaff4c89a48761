// Which factory makes the kernel of each operator.
#include "device/runtime/operators/factory.h"

namespace textlite::operators {
namespace {

Factory* builtin_factory(OpCode code) {
  // clang-format off
  switch (code) {
    case OpCode::Abs: case OpCode::Ceil: case OpCode::Cos: case OpCode::Exp: case OpCode::Floor:
    case OpCode::Gelu: case OpCode::HardSwish: case OpCode::LeakyRelu: case OpCode::Log:
    case OpCode::LogicalNot: case OpCode::Logistic: case OpCode::Neg: case OpCode::Relu: case OpCode::Relu6:
    case OpCode::ReluN1To1: case OpCode::Round: case OpCode::Rsqrt: case OpCode::Sign: case OpCode::Sin:
    case OpCode::Sqrt: case OpCode::Square: case OpCode::Tanh:
      return make_unary;
    case OpCode::Add: case OpCode::Div: case OpCode::FloorDiv: case OpCode::FloorMod: case OpCode::Maximum:
    case OpCode::Minimum: case OpCode::Mul: case OpCode::Pow: case OpCode::Prelu:
    case OpCode::SquaredDifference: case OpCode::Sub:
      return make_binary;
    case OpCode::Equal: case OpCode::Greater: case OpCode::GreaterEqual: case OpCode::Less:
    case OpCode::LessEqual: case OpCode::LogicalAnd: case OpCode::LogicalOr: case OpCode::NotEqual:
      return make_comparison;
    case OpCode::Mean: case OpCode::ReduceAll: case OpCode::ReduceAny: case OpCode::ReduceMax:
    case OpCode::ReduceMin: case OpCode::ReduceProd: case OpCode::Sum:
      return make_reduce;
    case OpCode::L2Normalization: case OpCode::LogSoftmax: case OpCode::Softmax:
      return make_normalization;
    case OpCode::BroadcastTo: case OpCode::ReverseV2: case OpCode::Slice: case OpCode::StridedSlice:
    case OpCode::Tile: case OpCode::Transpose:
      return make_rearrangement;
    case OpCode::AddN:                                             return make_add_n;
    case OpCode::Select: case OpCode::SelectV2:                    return make_select;
    case OpCode::ArgMax: case OpCode::ArgMin:                      return make_arg_extreme;
    case OpCode::Cumsum:                                           return make_cumsum;
    case OpCode::Cast:                                             return make_cast;
    case OpCode::Quantize:                                         return make_quantize;
    case OpCode::Dequantize:                                       return make_dequantize;
    case OpCode::Pad: case OpCode::PadV2:                          return make_pad;
    case OpCode::DynamicUpdateSlice:                               return make_update_slice;
    case OpCode::Concatenation: case OpCode::Pack:                 return make_join;
    case OpCode::Split: case OpCode::SplitV: case OpCode::Unpack:  return make_split;
    case OpCode::Gather:                                           return make_gather;
    case OpCode::GatherNd:                                         return make_gather_nd;
    case OpCode::ScatterNd:                                        return make_scatter_nd;
    case OpCode::EmbeddingLookup:                                  return make_embedding_lookup;
    case OpCode::Rank: case OpCode::Shape:                         return make_shape;
    case OpCode::BroadcastArgs:                                    return make_broadcast_args;
    case OpCode::Fill:                                             return make_fill;
    case OpCode::ZerosLike:                                        return make_zeros_like;
    case OpCode::Range:                                            return make_range;
    case OpCode::OneHot:                                           return make_one_hot;
    case OpCode::Where:                                            return make_where;
    case OpCode::DepthwiseConv2d:                                  return make_depthwise_convolution;
    case OpCode::AveragePool2d: case OpCode::MaxPool2d:            return make_pool;

    // With no default, the compiler names any operator that lacks a kernel.
    case OpCode::BatchMatmul: case OpCode::Conv2d: case OpCode::Custom: case OpCode::FullyConnected:
    case OpCode::ExpandDims: case OpCode::Reshape: case OpCode::Squeeze:
      break;
  }
  // clang-format on
  return nullptr;
}

}  // namespace

Factory* find_factory(const Operator& op) {
  if (op.code != OpCode::Custom) return builtin_factory(op.code);
  const std::string& name = op.custom_name;
  if (name == "NGramHash") return make_ngram_hash;
  if (name == "KmeansEmbeddingLookup") return make_kmeans_lookup;
  if (name == "TFSentencepieceTokenizeOp") return make_sentencepiece;
  if (name == "RaggedTensorToTensor") return make_ragged_to_dense;
  return nullptr;
}

}  // namespace textlite::operators

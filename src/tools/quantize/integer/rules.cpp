#include "tools/quantize/integer/rules.h"

namespace textlite::quantize {
namespace {

constexpr Rule in_both(OpCode code, Scaling scaling) { return {code, scaling, true, true}; }
constexpr Rule in_int8(OpCode code, Scaling scaling) { return {code, scaling, true, false}; }
constexpr Rule in_float(OpCode code) { return {code}; }
constexpr Rule sensitive(Rule rule) {
  rule.is_sensitive = true;
  return rule;
}

constexpr Rule kRules[] = {
    in_both(OpCode::FullyConnected, Scaling::Weighted),
    in_both(OpCode::Conv2d, Scaling::Weighted),
    in_both(OpCode::DepthwiseConv2d, Scaling::Weighted),

    in_both(OpCode::Add, Scaling::Free),
    in_both(OpCode::Sub, Scaling::Free),
    in_both(OpCode::Mul, Scaling::Free),
    in_both(OpCode::Abs, Scaling::Free),
    in_both(OpCode::Mean, Scaling::Free),
    in_both(OpCode::BatchMatmul, Scaling::Free),
    in_both(OpCode::Relu, Scaling::Free),
    in_both(OpCode::Relu6, Scaling::Free),
    in_both(OpCode::LeakyRelu, Scaling::Free),
    in_int8(OpCode::ReluN1To1, Scaling::Free),
    in_int8(OpCode::HardSwish, Scaling::Free),
    in_int8(OpCode::Prelu, Scaling::Free),
    sensitive(in_both(OpCode::Sum, Scaling::Free)),
    sensitive(in_both(OpCode::Gelu, Scaling::Free)),
    sensitive(in_both(OpCode::Rsqrt, Scaling::Free)),
    sensitive(in_both(OpCode::Exp, Scaling::Free)),
    sensitive(in_both(OpCode::Log, Scaling::Free)),
    sensitive(in_both(OpCode::Softmax, Scaling::Unit)),
    sensitive(in_both(OpCode::Logistic, Scaling::Unit)),
    sensitive(in_both(OpCode::Tanh, Scaling::SignedUnit)),

    in_both(OpCode::Reshape, Scaling::Same),
    in_both(OpCode::Squeeze, Scaling::Same),
    in_both(OpCode::ExpandDims, Scaling::Same),
    in_both(OpCode::Transpose, Scaling::Same),
    in_both(OpCode::ReverseV2, Scaling::Same),
    in_both(OpCode::Slice, Scaling::Same),
    in_both(OpCode::StridedSlice, Scaling::Same),
    in_both(OpCode::Split, Scaling::Same),
    in_both(OpCode::SplitV, Scaling::Same),
    in_both(OpCode::Unpack, Scaling::Same),
    in_both(OpCode::Pack, Scaling::Same),
    in_both(OpCode::Concatenation, Scaling::Same),
    in_both(OpCode::Pad, Scaling::Same),
    in_both(OpCode::PadV2, Scaling::Same),
    in_both(OpCode::BroadcastTo, Scaling::Same),
    in_both(OpCode::Gather, Scaling::Same),
    in_both(OpCode::GatherNd, Scaling::Same),
    in_both(OpCode::Select, Scaling::Same),
    in_both(OpCode::SelectV2, Scaling::Same),
    in_both(OpCode::Maximum, Scaling::Same),
    in_both(OpCode::Minimum, Scaling::Same),
    in_both(OpCode::ReduceMax, Scaling::Same),
    in_both(OpCode::ReduceMin, Scaling::Same),
    in_both(OpCode::MaxPool2d, Scaling::Same),
    in_both(OpCode::AveragePool2d, Scaling::Same),
    in_both(OpCode::Fill, Scaling::Same),
    in_both(OpCode::Shape, Scaling::Same),
    in_both(OpCode::Rank, Scaling::Same),
    in_int8(OpCode::Tile, Scaling::Same),
    in_int8(OpCode::DynamicUpdateSlice, Scaling::Same),
    sensitive(in_int8(OpCode::ArgMax, Scaling::Same)),
    sensitive(in_int8(OpCode::ArgMin, Scaling::Same)),
    sensitive(in_int8(OpCode::Less, Scaling::Same)),
    sensitive(in_int8(OpCode::LessEqual, Scaling::Same)),
    sensitive(in_int8(OpCode::Greater, Scaling::Same)),
    sensitive(in_int8(OpCode::GreaterEqual, Scaling::Same)),
    sensitive(in_int8(OpCode::Equal, Scaling::Same)),
    sensitive(in_int8(OpCode::NotEqual, Scaling::Same)),

    // Integer-only files rewrite these with the operators above: see lowering.h.
    in_float(OpCode::Neg),
    in_float(OpCode::Square),
    in_float(OpCode::SquaredDifference),
    in_float(OpCode::Sqrt),
    in_float(OpCode::Div),
    in_float(OpCode::Pow),
    in_float(OpCode::AddN),
    in_float(OpCode::ZerosLike),
    in_float(OpCode::L2Normalization),

    // The rewriting has a step of its own for these.
    in_float(OpCode::EmbeddingLookup),
    in_float(OpCode::Cast),

    in_float(OpCode::LogSoftmax),
    in_float(OpCode::Sin),
    in_float(OpCode::Cos),
    in_float(OpCode::Floor),
    in_float(OpCode::Ceil),
    in_float(OpCode::Round),
    in_float(OpCode::Sign),
    in_float(OpCode::FloorDiv),
    in_float(OpCode::FloorMod),
    in_float(OpCode::ReduceProd),
    in_float(OpCode::Cumsum),
    in_float(OpCode::OneHot),
    in_float(OpCode::Range),
    in_float(OpCode::Where),
    in_float(OpCode::Quantize),
    in_float(OpCode::Dequantize),

    // These have no float operands.
    in_float(OpCode::LogicalAnd),
    in_float(OpCode::LogicalOr),
    in_float(OpCode::LogicalNot),
    in_float(OpCode::ReduceAny),
    in_float(OpCode::ReduceAll),
    in_float(OpCode::BroadcastArgs),
};

}  // namespace

std::span<const Rule> all_rules() { return kRules; }

Rule rule_of(OpCode code) {
  for (const Rule& rule : kRules) {
    if (rule.code == code) return rule;
  }
  return in_float(code);
}

kernels::Affine fixed_affine(Scaling scaling, DType type) {
  if (type == DType::Int16) return {1.0F / 32768, 0};
  return scaling == Scaling::Unit ? kernels::Affine{1.0F / 256, -128} : kernels::Affine{1.0F / 128, 0};
}

}  // namespace textlite::quantize

#include "tools/quantize/integer/rules.h"

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/graph/op_table.h"
#include "tools/io/text.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

class TypeChooser {
 public:
  TypeChooser(const Graph& graph, const Widths& widths)
      : graph_(graph), widths_(widths), results_(graph.tensors.size()) {}

  DType choose(const Operator& op) {
    if (!has_float_operand(graph_, op)) return DType::Float32;
    const DType type = supported(op, preferred(op));
    for (const TensorId id : op.outputs) results_[id] = type;
    return type;
  }

 private:
  DType ordinary() const { return widths_.is_encoder ? widths_.wide : widths_.narrow; }

  DType preferred(const Operator& op) const {
    const Rule rule = rule_of(op.code);
    if (rule.scaling == Scaling::Weighted) return widths_.of_weighted(graph_, op);
    if (rule.is_sensitive || is_lookup(op)) return widths_.wide;
    return rule.scaling == Scaling::Same ? widest_input(op) : ordinary();
  }

  /// Moving values loses nothing, so it is done in the type that they already have.
  DType widest_input(const Operator& op) const {
    std::optional<DType> widest;
    for (const TensorId id : op.inputs) {
      if (!is_float_tensor(graph_, id) || !results_[id]) continue;
      if (!widest || bits_of(*results_[id]) > bits_of(*widest)) widest = results_[id];
    }
    return widest.value_or(ordinary());
  }

  bool is_lookup(const Operator& op) const {
    const std::optional<WeightUse> use = weight_use(graph_, op);
    return use && use->role == Role::Table;
  }

  /// A CAST from integers gives an integer tensor a scale, and nothing more.
  bool only_relabels(const Operator& op) const {
    if (op.code != OpCode::Cast) return false;
    const DType source = graph_.tensors[op.inputs[0]].type;
    return source == DType::Int32 || source == DType::Int64 || source == DType::Bool;
  }

  bool has_constant_weights(const Operator& op) const {
    const TensorId bias = op.input(2);
    return weight_use(graph_, op) && (bias == kNoTensor || is_float_constant(graph_.tensors[bias]));
  }

  DType supported(const Operator& op, DType type) const {
    if (is_lookup(op) || (only_relabels(op) && !widths_.allows_float())) return type;
    const Rule rule = rule_of(op.code);
    if (rule.scaling != Scaling::Weighted || has_constant_weights(op)) {
      const bool has_int8 = rule.scaling != Scaling::FloatOnly;
      if (type == DType::Float32 || (type == DType::Int8 ? has_int8 : rule.has_int16)) return type;
      if (!widths_.allows_float() && has_int8) return DType::Int8;
    }
    if (widths_.allows_float() || (op.code == OpCode::Cast && holds_ids_as_floats(graph_, op.inputs[0]))) {
      return DType::Float32;
    }
    fail(
        ErrorCode::Unsupported,
        "{} (for {}) has no integer kernel; add --fallback-to-float to keep it in float, or use int8-dynamic",
        operator_name(op), op.outputs.empty() ? "no result" : graph_.tensors[op.outputs[0]].name);
  }

  const Graph& graph_;
  const Widths& widths_;
  std::vector<std::optional<DType>> results_;
};

}  // namespace

Rule rule_of(OpCode code) {
  // clang-format off
  switch (code) {
    case OpCode::FullyConnected: case OpCode::Conv2d: case OpCode::DepthwiseConv2d:
      return {.scaling = Scaling::Weighted, .has_int16 = true};
    case OpCode::Add: case OpCode::Sub: case OpCode::Mul: case OpCode::Abs: case OpCode::Mean:
    case OpCode::BatchMatmul: case OpCode::Relu: case OpCode::Relu6: case OpCode::LeakyRelu:
      return {.scaling = Scaling::Free, .has_int16 = true};
    case OpCode::ReluN1To1: case OpCode::HardSwish: case OpCode::Prelu:
      return {.scaling = Scaling::Free};
    case OpCode::Sum: case OpCode::Gelu: case OpCode::Rsqrt: case OpCode::Exp: case OpCode::Log:
      return {.scaling = Scaling::Free, .has_int16 = true, .is_sensitive = true};
    case OpCode::Softmax: case OpCode::Logistic:
      return {.scaling = Scaling::Unit, .has_int16 = true, .is_sensitive = true};
    case OpCode::Tanh:
      return {.scaling = Scaling::SignedUnit, .has_int16 = true, .is_sensitive = true};
    case OpCode::Reshape: case OpCode::Squeeze: case OpCode::ExpandDims: case OpCode::Transpose:
    case OpCode::ReverseV2: case OpCode::Slice: case OpCode::StridedSlice: case OpCode::Split:
    case OpCode::SplitV: case OpCode::Unpack: case OpCode::Pack: case OpCode::Concatenation: case OpCode::Pad:
    case OpCode::PadV2: case OpCode::BroadcastTo: case OpCode::Gather: case OpCode::GatherNd:
    case OpCode::Select: case OpCode::SelectV2: case OpCode::Maximum: case OpCode::Minimum:
    case OpCode::ReduceMax: case OpCode::ReduceMin: case OpCode::MaxPool2d: case OpCode::AveragePool2d:
    case OpCode::Fill: case OpCode::Shape: case OpCode::Rank:
      return {.scaling = Scaling::Same, .has_int16 = true};
    case OpCode::Tile: case OpCode::DynamicUpdateSlice:
      return {.scaling = Scaling::Same};
    case OpCode::ArgMax: case OpCode::ArgMin: case OpCode::Less: case OpCode::LessEqual: case OpCode::Greater:
    case OpCode::GreaterEqual: case OpCode::Equal: case OpCode::NotEqual:
      return {.scaling = Scaling::Same, .is_sensitive = true};
    // Integer-only files rewrite these with the operators above: see lowering.h.
    case OpCode::Neg: case OpCode::Square: case OpCode::SquaredDifference: case OpCode::Sqrt:
    case OpCode::Div: case OpCode::Pow: case OpCode::AddN: case OpCode::ZerosLike:
    case OpCode::L2Normalization:
    // The rewriting has a step of its own for these.
    case OpCode::EmbeddingLookup: case OpCode::Cast:
    // These have no integer kernel.
    case OpCode::LogSoftmax: case OpCode::Sin: case OpCode::Cos: case OpCode::Floor: case OpCode::Ceil:
    case OpCode::Round: case OpCode::Sign: case OpCode::FloorDiv: case OpCode::FloorMod:
    case OpCode::ReduceProd: case OpCode::Cumsum: case OpCode::OneHot: case OpCode::Range: case OpCode::Where:
    case OpCode::Quantize: case OpCode::Dequantize: case OpCode::ScatterNd:
    // These have no float operands.
    case OpCode::LogicalAnd: case OpCode::LogicalOr: case OpCode::LogicalNot: case OpCode::ReduceAny:
    case OpCode::ReduceAll: case OpCode::BroadcastArgs:
    // With no default, the compiler names any operator that is missing here.
    case OpCode::Custom:
      break;
  }
  // clang-format on
  return {};
}

kernels::Affine fixed_affine(Scaling scaling, DType type) {
  if (type == DType::Int16) return {1.0F / 32768, 0};
  return scaling == Scaling::Unit ? kernels::Affine{1.0F / 256, -128} : kernels::Affine{1.0F / 128, 0};
}

Widths Widths::of(const Graph& graph, DType narrow, bool fallback_to_float) {
  const auto is_attention_or_norm = [&](const Operator& op) {
    return op.code == OpCode::Rsqrt || (op.code == OpCode::BatchMatmul && !weight_use(graph, op));
  };
  Widths widths{.narrow = narrow, .is_encoder = std::ranges::any_of(graph.operators, is_attention_or_norm)};
  widths.wide = fallback_to_float ? DType::Float32 : widths.is_encoder ? DType::Int16 : narrow;
  for (const WeightedLayer& layer : find_layers({.graphs = {graph}})) {
    if (layer.is_minor) widths.minor_weights.insert(layer.weights.data.data());
  }
  return widths;
}

DType Widths::of_weighted(const Graph& graph, const Operator& op) const {
  // An encoder's small head gives the very scores that are compared, and costs no time.
  const bool is_head = is_encoder && op.code == OpCode::FullyConnected &&
                       minor_weights.contains(graph.tensors[op.inputs[1]].data.data());
  return is_head ? wide : narrow;
}

bool has_float_operand(const Graph& graph, const Operator& op) {
  const auto is_float = [&](TensorId id) { return is_float_tensor(graph, id); };
  return std::ranges::any_of(op.inputs, is_float) || std::ranges::any_of(op.outputs, is_float);
}

bool holds_ids_as_floats(const Graph& graph, TensorId id) {
  const auto reads_otherwise = [&](const Operator& op) {
    return op.code != OpCode::Cast && std::ranges::count(op.inputs, id) > 0;
  };
  return std::ranges::count(graph.inputs, id) > 0 && std::ranges::none_of(graph.operators, reads_otherwise);
}

std::vector<DType> choose_operator_types(const Graph& graph, const Widths& widths) {
  TypeChooser chooser(graph, widths);
  return io::transformed(graph.operators, [&](const Operator& op) { return chooser.choose(op); });
}

}  // namespace textlite::quantize

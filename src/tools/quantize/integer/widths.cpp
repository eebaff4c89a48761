#include "tools/quantize/integer/widths.h"

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/graph/op_table.h"
#include "tools/quantize/integer/rules.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

bool has_attention_or_norms(const Graph& graph) {
  return std::any_of(graph.operators.begin(), graph.operators.end(), [&](const Operator& op) {
    return op.code == OpCode::Rsqrt || (op.code == OpCode::BatchMatmul && !weight_use(graph, op));
  });
}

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
      if (id == kNoTensor || graph_.tensors[id].type != DType::Float32 || !results_[id]) continue;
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
      if (rule.runs_in(type)) return type;
      if (!widths_.allows_float() && rule.has_int8) return DType::Int8;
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

Widths Widths::of(const Graph& graph, DType narrow, bool fallback_to_float) {
  Widths widths{.narrow = narrow, .is_encoder = has_attention_or_norms(graph)};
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
  const auto is_float = [&](TensorId id) {
    return id != kNoTensor && graph.tensors[id].type == DType::Float32;
  };
  return std::any_of(op.inputs.begin(), op.inputs.end(), is_float) ||
         std::any_of(op.outputs.begin(), op.outputs.end(), is_float);
}

bool holds_ids_as_floats(const Graph& graph, TensorId id) {
  const auto reads_otherwise = [&](const Operator& op) {
    return op.code != OpCode::Cast && std::find(op.inputs.begin(), op.inputs.end(), id) != op.inputs.end();
  };
  return std::find(graph.inputs.begin(), graph.inputs.end(), id) != graph.inputs.end() &&
         std::none_of(graph.operators.begin(), graph.operators.end(), reads_otherwise);
}

std::vector<DType> choose_operator_types(const Graph& graph, const Widths& widths) {
  TypeChooser chooser(graph, widths);
  std::vector<DType> types;
  types.reserve(graph.operators.size());
  for (const Operator& op : graph.operators) types.push_back(chooser.choose(op));
  return types;
}

}  // namespace textlite::quantize

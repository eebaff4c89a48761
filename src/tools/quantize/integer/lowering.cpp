#include "tools/quantize/integer/lowering.h"

#include <algorithm>
#include <cmath>

#include "device/graph/graph_editor.h"
#include "tools/io/text.h"

namespace textlite::quantize {
namespace {

constexpr float kLeastMask = 9999;
constexpr float kL2Epsilon = 1e-12F;

class OperatorLowering {
 public:
  explicit OperatorLowering(Graph& graph) : editor_(graph) {}

  std::vector<TensorId> run() {
    for (Operator& op : editor_.take_operators()) {
      const bool is_float = op.outputs.size() == 1 && editor_[op.outputs[0]].type == DType::Float32;
      if (!is_float || !lower(op)) editor_.emit(std::move(op));
    }
    return divisors_;
  }

 private:
  bool lower(const Operator& op) {
    const TensorId x = op.input(0);
    const TensorId result = op.outputs[0];
    switch (op.code) {
      case OpCode::Neg:
        return multiply(x, scalar(result, -1), op);
      case OpCode::ZerosLike:
        return multiply(x, scalar(result, 0), op);
      case OpCode::Square:
        return multiply(x, x, op);
      case OpCode::Sqrt:
        return multiply(x, step(OpCode::Rsqrt, {step(OpCode::Add, {x, scalar(x, kL2Epsilon)})}), op);
      case OpCode::Div:
        return multiply(x, reciprocal(op.input(1)), op);
      case OpCode::Pow:
        return power(op);
      case OpCode::AddN:
        return add_all(op);
      case OpCode::L2Normalization:
        return multiply(x, inverse_length(x), op);
      case OpCode::SquaredDifference: {
        const TensorId difference = editor_.emit(OpCode::Sub, op.inputs, editor_.like(result, "difference"));
        return multiply(difference, difference, op);
      }
      default:
        return false;
    }
  }

  TensorId scalar(TensorId user, float value) {
    return editor_.floats(editor_[user].name + "/constant", {value});
  }

  /// An operator whose result has the shape of its first input.
  TensorId step(OpCode code, const std::vector<TensorId>& inputs) {
    return editor_.emit(code, inputs, editor_.like(inputs[0], "step"));
  }

  bool multiply(TensorId left, TensorId right, const Operator& op) {
    editor_.emit(OpCode::Mul, {left, right}, op.outputs[0], {.activation = op.options.activation});
    return true;
  }

  TensorId reciprocal(TensorId divisor) {
    const Tensor tensor = editor_[divisor];
    if (!tensor.is_constant()) {
      divisors_.push_back(divisor);
      const TensorId root = step(OpCode::Rsqrt, {divisor});
      return step(OpCode::Mul, {root, root});
    }
    const Bytes data = Bytes::own(io::transformed(tensor.data.as<float>(), [](float x) { return 1 / x; }));
    return editor_.constant(tensor.name + "/reciprocal", DType::Float32, tensor.shape, data);
  }

  bool power(const Operator& op) {
    const TensorId x = op.input(0);
    const std::span<const float> exponent = editor_[op.input(1)].data.as<float>();
    if (exponent.size() != 1 || (exponent[0] != 2 && exponent[0] != 3)) return false;
    return multiply(x, exponent[0] == 2 ? x : step(OpCode::Mul, {x, x}), op);
  }

  bool add_all(const Operator& op) {
    if (op.inputs.size() < 2) return false;
    TensorId sum = op.inputs[0];
    for (size_t index = 1; index + 1 < op.inputs.size(); ++index)
      sum = step(OpCode::Add, {sum, op.inputs[index]});
    editor_.emit(OpCode::Add, {sum, op.inputs.back()}, op.outputs[0]);
    return true;
  }

  TensorId inverse_length(TensorId x) {
    const TensorId squares = step(OpCode::Mul, {x, x});
    const TensorId axis = editor_.integers(editor_[x].name + "/axis", {editor_[x].shape.rank() - 1});
    const TensorId sum =
        editor_.emit(OpCode::Sum, {squares, axis}, editor_.row_summary(x, "sum"), {.keep_dims = true});
    return step(OpCode::Rsqrt, {step(OpCode::Add, {sum, scalar(sum, kL2Epsilon)})});
  }

  GraphEditor editor_;
  std::vector<TensorId> divisors_;
};

bool may_carry_mask(OpCode code) {
  static constexpr OpCode kCarriers[] = {OpCode::Add,     OpCode::Sub,          OpCode::Mul,
                                         OpCode::Reshape, OpCode::ExpandDims,   OpCode::Transpose,
                                         OpCode::Select,  OpCode::SelectV2,     OpCode::Tile,
                                         OpCode::Slice,   OpCode::StridedSlice, OpCode::BroadcastTo};
  return std::find(std::begin(kCarriers), std::end(kCarriers), code) != std::end(kCarriers);
}

bool clamp_mask_constant(Tensor& tensor) {
  const std::span<const float> values = tensor.data.as<float>();
  const auto is_mask = [](float value) { return std::abs(value) >= kLeastMask; };
  if (std::ranges::none_of(values, is_mask)) return false;
  const auto clamp = [&](float value) { return is_mask(value) ? std::copysign(kClampedMask, value) : value; };
  tensor.data = Bytes::own(io::transformed(values, clamp));
  return true;
}

/// RSQRT(reduce(x * x) + epsilon), along the last axis.
struct NormMatch {
  TensorId x;
  TensorId epsilon;
  int squaring;
  int reducing;
  int adding;
};

std::optional<NormMatch> match_norm(const Graph& graph, const Connections& links, const Operator& root) {
  const auto sole_producer = [&](TensorId id, std::initializer_list<OpCode> codes) {
    const int index = links.producer(id);
    const bool fits = index >= 0 && links.reads(id) == 1 && !links.is_output(id) &&
                      std::find(codes.begin(), codes.end(), graph.operators[index].code) != codes.end() &&
                      graph.operators[index].options.activation == Activation::None;
    return fits ? index : -1;
  };
  if (root.code != OpCode::Rsqrt) return std::nullopt;
  const int adding = sole_producer(root.inputs[0], {OpCode::Add});
  if (adding < 0) return std::nullopt;
  const std::vector<TensorId>& terms = graph.operators[adding].inputs;
  const int constant = graph.tensors[terms[0]].is_constant() ? 0 : 1;
  const int reducing = sole_producer(terms[1 - constant], {OpCode::Mean, OpCode::Sum});
  if (reducing < 0 || graph.tensors[terms[constant]].data.size() != sizeof(float)) return std::nullopt;
  const Operator& reduction = graph.operators[reducing];
  const int squaring = sole_producer(reduction.inputs[0], {OpCode::Mul});
  if (squaring < 0 || !reduction.options.keep_dims) return std::nullopt;
  const std::vector<TensorId>& factors = graph.operators[squaring].inputs;
  if (factors[0] != factors[1]) return std::nullopt;
  return NormMatch{factors[0], terms[constant], squaring, reducing, adding};
}

/// With any r for each row, 1 / sqrt(v + epsilon) = r / sqrt(v r² + epsilon r²). So r needs no accuracy.
void emit_conditioned_norm(GraphEditor& editor, const NormMatch& norm, const Operator& reduction,
                           TensorId result) {
  const auto for_rows = [&](OpCode code, std::vector<TensorId> inputs, const char* name,
                            const Options& options = {}) {
    return editor.emit(code, std::move(inputs), editor.like(result, name), options);
  };
  const auto for_values = [&](OpCode code, std::vector<TensorId> inputs, const char* name) {
    return editor.emit(code, std::move(inputs), editor.like(norm.x, name));
  };
  const TensorId axes = reduction.inputs[1];
  const TensorId magnitudes = for_values(OpCode::Abs, {norm.x}, "magnitudes");
  const TensorId peak = for_rows(OpCode::ReduceMax, {magnitudes, axes}, "peak", {.keep_dims = true});
  const TensorId least_peak = editor.floats(editor[result].name + "/least_peak", {1e-6F});
  const TensorId r =
      for_rows(OpCode::Rsqrt, {for_rows(OpCode::Add, {peak, least_peak}, "positive_peak")}, "r");

  const TensorId scaled = for_values(OpCode::Mul, {norm.x, r}, "scaled");
  const TensorId squares = for_values(OpCode::Mul, {scaled, scaled}, "squares");
  const TensorId variance = for_rows(reduction.code, {squares, axes}, "variance", reduction.options);
  const TensorId epsilon =
      for_rows(OpCode::Mul, {for_rows(OpCode::Mul, {r, r}, "r_squared"), norm.epsilon}, "epsilon");
  const TensorId root = for_rows(OpCode::Rsqrt, {for_rows(OpCode::Add, {variance, epsilon}, "sum")}, "root");
  editor.emit(OpCode::Mul, {r, root}, result);
}

}  // namespace

std::vector<TensorId> lower_for_integers(Graph& graph) { return OperatorLowering(graph).run(); }

std::set<TensorId> clamp_masks(Graph& graph) {
  std::vector<bool> feeds_softmax(graph.tensors.size());
  for (auto op = graph.operators.rbegin(); op != graph.operators.rend(); ++op) {
    if (op->code != OpCode::Softmax && !(may_carry_mask(op->code) && feeds_softmax[op->outputs[0]])) continue;
    for (const TensorId id : op->inputs) {
      if (id != kNoTensor) feeds_softmax[id] = true;
    }
  }
  std::set<TensorId> masked;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (feeds_softmax[id] && is_float_constant(graph.tensors[id]) && clamp_mask_constant(graph.tensors[id]))
      masked.insert(id);
  }
  for (const Operator& op : graph.operators) {
    const bool inherits = std::ranges::any_of(op.inputs, [&](TensorId id) { return masked.contains(id); });
    if (inherits && may_carry_mask(op.code)) masked.insert(op.outputs[0]);
  }
  return masked;
}

void condition_norms(Graph& graph) {
  const Connections links(graph);
  std::vector<std::optional<NormMatch>> norms;
  std::set<int> replaced;
  for (const Operator& op : graph.operators) {
    const std::optional<NormMatch>& norm = norms.emplace_back(match_norm(graph, links, op));
    if (norm) replaced.insert({norm->squaring, norm->reducing, norm->adding});
  }
  GraphEditor editor(graph);
  const std::vector<Operator> operators = editor.take_operators();
  for (int index = 0; index < operators.size(); ++index) {
    if (const std::optional<NormMatch>& norm = norms[index]) {
      emit_conditioned_norm(editor, *norm, operators[norm->reducing], operators[index].outputs[0]);
    } else if (!replaced.contains(index)) {
      editor.emit(operators[index]);
    }
  }
}

}  // namespace textlite::quantize

#include "tools/quantize/outlier_inputs.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/runtime/executor.h"
#include "tools/io/text.h"
#include "tools/quantize/integer/equalization.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

/// A layer's input is left alone unless a channel is so many times the median one.
constexpr float kLeastOutlier = 3;

/// A product that only dense layers read.
struct SharedInput {
  /// The operator whose constants can divide its channels: the MUL itself, or the layer before it.
  int source = 0;
  std::vector<int> readers;
  std::vector<float> divisors;
};

std::map<TensorId, SharedInput> find_shared_inputs(const Graph& graph) {
  const Connections links(graph);
  const auto is_own_layer = [&](int index, int axis, int32_t width) {
    const Operator& op = graph.operators[index];
    return op.code == OpCode::FullyConnected && weight_use(graph, op) && links.reads(op.inputs[1]) == 1 &&
           graph.tensors[op.inputs[1]].shape[axis] == width;
  };
  const auto is_vector = [&](TensorId id, int32_t width) {
    return is_float_constant(graph.tensors[id]) && graph.tensors[id].shape == Shape{width};
  };
  std::map<TensorId, SharedInput> inputs;
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const Operator& op = graph.operators[index];
    if (op.code != OpCode::Mul || op.options.activation != Activation::None) continue;
    const TensorId product = op.outputs[0];
    const Shape& shape = graph.tensors[product].shape;
    const std::span<const int> readers = links.consumers(product);
    const auto reads_rows = [&](int reader) {
      return is_own_layer(reader, 1, shape[-1]) && graph.operators[reader].input(2) != product;
    };
    if (shape.rank() < 2 || links.is_output(product) || readers.empty() ||
        !std::ranges::all_of(readers, reads_rows))
      continue;
    const TensorId factor = op.inputs[1];
    const int layer = links.producer(factor);
    const bool is_linear = layer >= 0 && is_own_layer(layer, 0, shape[-1]) && links.reads(factor) == 1 &&
                           !links.is_output(factor) &&
                           graph.operators[layer].options.activation == Activation::None &&
                           (graph.operators[layer].input(2) == kNoTensor ||
                            is_vector(graph.operators[layer].inputs[2], shape[-1]));
    if (is_linear || is_vector(factor, shape[-1]))
      inputs[product] = {is_linear ? layer : index, {readers.begin(), readers.end()}};
  }
  return inputs;
}

/// Each column's size over the median column's, by fourth powers. Every row counts alike, however large,
/// since each is quantized with a step of its own.
std::vector<float> column_sizes(std::span<const std::span<const float>> matrices, size_t width) {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  std::vector<float> sizes(width);
  std::vector<float> shares(width);
  for (const std::span<const float> values : matrices) {
    for (size_t start = 0; start + width <= values.size(); start += width) {
      simd.unary(kernels::Unary::Square, &values[start], shares.data(), width);
      const float energy = simd.sum(shares.data(), width);
      if (!std::isnormal(energy)) continue;
      simd.binary(kernels::Binary::Div, kernels::Broadcast::Right, shares.data(), &energy, shares.data(),
                  width);
      simd.add_product(shares.data(), shares.data(), sizes.data(), width);
    }
  }
  std::vector<float> sorted = sizes;
  std::ranges::sort(sorted);
  const float median = sorted[width / 2];
  for (float& size : sizes) size = std::isnormal(median) ? std::pow(size / median, 0.25F) : 1;
  return sizes;
}

/// A large channel shares its excess evenly with the weights that read it, which take more where they are
/// small. Empty if no channel is worth it.
std::vector<float> outlier_divisors(const Graph& graph, const SharedInput& input,
                                    std::span<const float> values, size_t width) {
  std::vector<float> divisors = column_sizes({&values, 1}, width);
  if (std::ranges::max(divisors) < kLeastOutlier) return {};
  const auto weights = io::transformed(input.readers, [&](int reader) {
    return graph.tensors[graph.operators[reader].inputs[1]].data.as<float>();
  });
  std::ranges::transform(divisors, column_sizes(weights, width), divisors.begin(),
                         [](float size, float weight) {
                           return size <= 1 ? 1 : std::sqrt(size / std::clamp(weight, 1 / size, 1.0F));
                         });
  return divisors;
}

/// Those of the built-in texts that the smoke test starts with are left to it. The rest are joined, since a
/// second run would pack a copy of the weights.
CalibrationSet one_built_in_input(const ModelFile& model) {
  constexpr size_t kFirstText = 24;
  constexpr size_t kTexts = 16;
  InputSet inputs = built_in_inputs(model, kFirstText + kTexts).part(kFirstText, kTexts);
  for (size_t row = 1; row < inputs.size(); ++row) inputs.rows[0].text += ' ' + inputs.rows[row].text;
  return calibration_of(Preprocessor(model), inputs.part(0, 1));
}

void find_divisors(const ModelFile& model, std::map<TensorId, SharedInput>& inputs, ThreadPool& threads) {
  const CalibrationSet calibration = one_built_in_input(model);
  if (calibration.samples.empty()) return;
  const TokenCount count = count_tokens(calibration, calibration.samples[0]);
  const Plan plan(model.graphs[0], {.fuse = false});
  Executor(plan, threads)
      .run_observed(views_of(calibration.samples[0]), [&](TensorId id, const TensorView& tensor) {
        const auto input = inputs.find(id);
        if (input == inputs.end() || tensor.shape.rank() < 2 ||
            tensor.shape[-1] != model.graphs[0].tensors[id].shape[-1])
          return;
        const size_t width = tensor.shape[-1];
        std::span<const float> values = tensor.as<float>();
        if (count.is_padded() && tensor.shape[-2] == count.length)
          values = values.first(count.tokens * width);
        input->second.divisors = outlier_divisors(model.graphs[0], input->second, values, width);
      });
}

}  // namespace

void shrink_outlier_inputs(ModelFile& model, ThreadPool& threads) {
  if (model.graphs.size() != 1) return;
  Graph& graph = model.graphs[0];
  std::map<TensorId, SharedInput> inputs = find_shared_inputs(graph);
  try {
    if (!inputs.empty()) find_divisors(model, inputs, threads);
  } catch (const Error&) {
    return;  // a model that cannot be run is quantized as it stands, and the check then names the fault
  }
  GraphEditor editor(graph);
  const auto balance = [&](TensorId& id, const std::vector<float>& before, const std::vector<float>& after) {
    id = add_balanced_constant(editor, id, before, after);
  };
  for (const auto& [product, input] : inputs) {
    if (input.divisors.empty()) continue;
    for (const int reader : input.readers) balance(graph.operators[reader].inputs[1], input.divisors, {});
    Operator& source = graph.operators[input.source];
    balance(source.inputs[1], {}, input.divisors);
    if (source.input(2) != kNoTensor) balance(source.inputs[2], {}, input.divisors);
    if (source.outputs[0] != product) editor[source.outputs[0]].name += kBalancedSuffix;
    editor[product].name += kBalancedSuffix;
  }
  drop_unused_tensors(model);
}

}  // namespace textlite::quantize

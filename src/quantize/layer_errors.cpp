#include "quantize/layer_errors.h"

#include <cmath>
#include <map>

#include "graph/op_table.h"
#include "quantize/layers.h"
#include "runtime/executor.h"
#include "tasks/values.h"

namespace textlite::quantize {
namespace {

struct ErrorSum {
  double noise = 0;
  double signal = 0;

  double relative() const { return signal > 0 ? std::sqrt(noise / signal) : 0; }
};

bool is_compared(const Graph& graph, const Operator& op) {
  const std::optional<WeightUse> use = weight_use(graph, op);
  return use || op.code == OpCode::FullyConnected || op.code == OpCode::Conv2d ||
         op.code == OpCode::DepthwiseConv2d || op.code == OpCode::EmbeddingLookup;
}

bool holds_real_values(const Tensor& tensor) {
  return !tensor.is_constant() && (tensor.type == DType::Float32 || tensor.quantization.present());
}

/// The real values of the tensors with the given names. Of those with a row for each token, only the tokens'.
std::map<std::string, std::vector<float>> named_values(Executor& executor, const Graph& graph,
                                                       const Calibration& inputs, size_t sample,
                                                       const std::map<std::string, ErrorSum>& names) {
  const TokenCount count = count_tokens(inputs, inputs.samples[sample]);
  std::map<std::string, std::vector<float>> values;
  executor.run_observed(views_of(inputs.samples[sample]), [&](TensorId id, const TensorView& view) {
    const Tensor& tensor = graph.tensors[id];
    if (!names.contains(tensor.name) || !holds_real_values(tensor)) return;
    int64_t size = view.shape.count();
    if (view.shape.rank() > 1 && size == int64_t{count.length} * view.shape[-1])
      size = int64_t{count.tokens} * view.shape[-1];
    values[tensor.name] = real_values(view, tensor.quantization, 0, size);
  });
  return values;
}

}  // namespace

std::vector<LayerError> measure_layer_errors(const Graph& reference, const Calibration& reference_inputs,
                                             const Graph& other, const Calibration& other_inputs,
                                             ThreadPool& threads) {
  const Plan reference_plan(reference, {.fuse = false});
  const Plan other_plan(other, {.fuse = false});
  Executor reference_executor(reference_plan, threads);
  Executor other_executor(other_plan, threads);

  const auto name_at = [&](TensorId id) -> const std::string& { return reference.tensors[id].name; };
  std::map<std::string, ErrorSum> sums;
  for (const Operator& op : reference.operators) {
    if (is_compared(reference, op)) sums[name_at(op.inputs[0])] = sums[name_at(op.outputs[0])] = {};
  }
  const size_t samples = std::min(reference_inputs.samples.size(), other_inputs.samples.size());
  for (size_t sample = 0; sample < samples; ++sample) {
    auto expected = named_values(reference_executor, reference, reference_inputs, sample, sums);
    for (const auto& [name, values] : named_values(other_executor, other, other_inputs, sample, sums)) {
      const std::vector<float>& truth = expected[name];
      ErrorSum& sum = sums[name];
      for (size_t index = 0; truth.size() == values.size() && index < values.size(); ++index) {
        sum.noise += std::pow(values[index] - truth[index], 2);
        sum.signal += std::pow(truth[index], 2);
      }
    }
  }

  std::vector<LayerError> errors;
  for (const Operator& op : reference.operators) {
    if (!is_compared(reference, op) || !(sums[name_at(op.outputs[0])].signal > 0)) continue;
    errors.push_back({name_at(op.outputs[0]), operator_name(op), sums[name_at(op.inputs[0])].relative(),
                      sums[name_at(op.outputs[0])].relative()});
  }
  return errors;
}

}  // namespace textlite::quantize

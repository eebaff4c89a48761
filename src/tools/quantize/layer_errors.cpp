#include "tools/quantize/layer_errors.h"

#include <cmath>
#include <map>

#include "device/graph/op_table.h"
#include "device/runtime/executor.h"
#include "device/tasks/values.h"
#include "tools/quantize/integer/equalization.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

struct NamedValues {
  std::vector<float> values;
  size_t width = 1;
  bool is_balanced = false;
};

class ErrorSum {
 public:
  void add(const NamedValues& reference, const NamedValues& other) {
    if (reference.values.size() != other.values.size()) return;
    fits_factors_ = reference.is_balanced || other.is_balanced;
    channels_.resize(std::max(channels_.size(), other.width));
    for (size_t index = 0; index < other.values.size(); ++index) {
      const double truth = reference.values[index];
      const double value = other.values[index];
      Channel& channel = channels_[index % other.width];
      channel.truths += truth * truth;
      channel.values += value * value;
      channel.products += truth * value;
    }
  }

  bool is_empty() const { return channels_.empty(); }

  /// A balanced tensor's channels were each divided by a factor that the file does not keep, so it is fitted.
  double relative() const {
    double noise = 0;
    double signal = 0;
    for (const Channel& channel : channels_) {
      const double factor = fits_factors_ && channel.values > 0 ? channel.products / channel.values : 1;
      noise += channel.truths - 2 * factor * channel.products + factor * factor * channel.values;
      signal += channel.truths;
    }
    return signal > 0 ? std::sqrt(std::max(noise, 0.0) / signal) : 0;
  }

 private:
  struct Channel {
    double truths = 0;  // sums of squares
    double values = 0;
    double products = 0;
  };
  std::vector<Channel> channels_;
  bool fits_factors_ = false;
};

std::string matched_name(const Tensor& tensor) {
  return tensor.name.substr(
      0, tensor.name.ends_with(kBalancedSuffix) ? tensor.name.rfind('/') : tensor.name.size());
}

bool is_compared(const Graph& graph, const Operator& op) {
  const std::optional<WeightUse> use = weight_use(graph, op);
  return use || op.code == OpCode::FullyConnected || op.code == OpCode::Conv2d ||
         op.code == OpCode::DepthwiseConv2d || op.code == OpCode::EmbeddingLookup;
}

bool holds_real_values(const Tensor& tensor) {
  return !tensor.is_constant() && (tensor.type == DType::Float32 || tensor.quantization.present());
}

/// The real values of the tensors with the given names. Of those with a row for each token, only the tokens'.
std::map<std::string, NamedValues> named_values(Executor& executor, const Graph& graph,
                                                const CalibrationSet& inputs, size_t sample,
                                                const std::map<std::string, ErrorSum>& names) {
  const TokenCount count = count_tokens(inputs, inputs.samples[sample]);
  std::map<std::string, NamedValues> values;
  executor.run_observed(views_of(inputs.samples[sample]), [&](TensorId id, const TensorView& view) {
    const Tensor& tensor = graph.tensors[id];
    const std::string name = matched_name(tensor);
    if (!names.contains(name) || !holds_real_values(tensor) || view.shape.rank() == 0) return;
    int64_t size = view.shape.count();
    if (view.shape.rank() > 1 && size == int64_t{count.length} * view.shape[-1])
      size = int64_t{count.tokens} * view.shape[-1];
    values[name] = {real_values(view, tensor.quantization, 0, size), static_cast<size_t>(view.shape[-1]),
                    name != tensor.name};
  });
  return values;
}

}  // namespace

std::vector<LayerError> measure_layer_errors(const Graph& reference, const CalibrationSet& reference_inputs,
                                             const Graph& other, const CalibrationSet& other_inputs,
                                             ThreadPool& threads) {
  const Plan reference_plan(reference, {.fuse = false});
  const Plan other_plan(other, {.fuse = false});
  Executor reference_executor(reference_plan, threads);
  Executor other_executor(other_plan, threads);

  const auto name_at = [&](TensorId id) { return matched_name(reference.tensors[id]); };
  std::map<std::string, ErrorSum> sums;
  for (const Operator& op : reference.operators) {
    if (is_compared(reference, op)) sums[name_at(op.inputs[0])] = sums[name_at(op.outputs[0])] = {};
  }
  const size_t samples = std::min(reference_inputs.samples.size(), other_inputs.samples.size());
  for (size_t sample = 0; sample < samples; ++sample) {
    auto expected = named_values(reference_executor, reference, reference_inputs, sample, sums);
    for (const auto& [name, values] : named_values(other_executor, other, other_inputs, sample, sums)) {
      sums[name].add(expected[name], values);
    }
  }

  std::vector<LayerError> errors;
  for (const Operator& op : reference.operators) {
    if (!is_compared(reference, op) || sums[name_at(op.outputs[0])].is_empty()) continue;
    errors.push_back({name_at(op.outputs[0]), operator_name(op), sums[name_at(op.inputs[0])].relative(),
                      sums[name_at(op.outputs[0])].relative()});
  }
  return errors;
}

}  // namespace textlite::quantize

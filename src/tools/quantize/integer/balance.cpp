#include "tools/quantize/integer/balance.h"

#include <map>
#include <numeric>
#include <set>

#include "tools/quantize/integer/divisors.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

/// Tensors whose channels must all be divided alike. A stream is named by one of its tensors.
class Streams {
 public:
  explicit Streams(const Graph& graph) : graph_(graph), parents_(graph.tensors.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    std::vector<TensorId> pinned = graph.inputs;
    pinned.insert(pinned.end(), graph.outputs.begin(), graph.outputs.end());
    for (const Operator& op : graph.operators) {
      if (is_balanced_layer(op)) continue;
      std::vector<TensorId> values = op.outputs;
      std::copy_if(op.inputs.begin(), op.inputs.end(), std::back_inserter(values),
                   [&](TensorId id) { return id != kNoTensor && graph.tensors[id].type == DType::Float32; });
      const bool joins = keeps_channel_factors(op, values);
      for (const TensorId id : values) {
        if (joins) parents_[of(id)] = of(values[0]);
        if (!joins) pinned.push_back(id);
      }
    }
    for (TensorId id = 0; id < graph.tensors.size(); ++id) {
      if (graph.tensors[id].is_constant() || !graph.tensors[id].quantization.minimums.empty())
        pinned.push_back(id);
    }
    for (const TensorId id : pinned) pinned_.insert(of(id));
  }

  TensorId of(TensorId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  /// Something other than a balanced layer reads or writes it.
  bool is_pinned(TensorId id) { return pinned_.contains(of(id)); }

  bool is_balanced_layer(const Operator& op) const {
    if ((op.code != OpCode::Conv2d && op.code != OpCode::FullyConnected) || !weight_use(graph_, op))
      return false;
    const Shape& weights = graph_.tensors[op.inputs[1]].shape;
    const TensorId bias = op.input(2);
    return keeps_factors(op.options.activation) && width_of(op.inputs[0]) == weights[-1] &&
           width_of(op.outputs[0]) == weights[0] &&
           (bias == kNoTensor ||
            (is_float_constant(graph_.tensors[bias]) && graph_.tensors[bias].shape.count() == weights[0]));
  }

 private:
  static bool keeps_factors(Activation activation) {
    return activation == Activation::None || activation == Activation::Relu;
  }

  int32_t width_of(TensorId id) const {
    const Shape& shape = graph_.tensors[id].shape;
    return shape.rank() > 1 ? shape[-1] : 0;
  }

  bool keeps_channel_factors(const Operator& op, std::span<const TensorId> values) const {
    const auto is_as_wide = [&](TensorId id) {
      return width_of(id) > 1 && width_of(id) == width_of(values[0]);
    };
    if (!keeps_factors(op.options.activation) || !std::all_of(values.begin(), values.end(), is_as_wide))
      return false;
    switch (op.code) {
      case OpCode::Add:
      case OpCode::Relu:
      case OpCode::Pad:
      case OpCode::MaxPool2d:
      case OpCode::AveragePool2d:
        return true;
      default:
        return false;
    }
  }

  const Graph& graph_;
  std::vector<TensorId> parents_;
  std::set<TensorId> pinned_;
};

/// Each reader's noise counts as a share of what it would be undivided.
Divisors stream_divisors(const Graph& graph, std::span<const Operator* const> readers,
                         std::span<const Statistics> statistics) {
  const auto noise_at = [&](const Operator& op, const Divisors& divisors) {
    const WeightMatrix weights = WeightMatrix::of(graph.tensors[op.inputs[1]]);
    return input_noise(statistics[op.inputs[0]].channels, {&weights, 1}, divisors);
  };
  ChannelStatistics all;
  std::vector<double> undivided;
  for (const Operator* op : readers) {
    const ChannelStatistics& channels = statistics[op->inputs[0]].channels;
    if (channels.lows.size() != graph.tensors[op->inputs[1]].shape[-1]) return {};
    all.merge(channels);
    undivided.push_back(noise_at(*op, Divisors(channels.lows.size(), 1)));
  }
  return quietest_divisors(all, [&](const Divisors& divisors) {
    double sum = 0;
    for (size_t index = 0; index < readers.size(); ++index)
      sum += noise_at(*readers[index], divisors) / undivided[index];
    return sum;
  });
}

}  // namespace

void balance_channels(Graph& graph, const Calibration& calibration, ThreadPool& threads, Reporter& reporter) {
  const std::vector<Layer> layers = find_layers({.graphs = {graph}});
  // Shared weights would need a copy for each user.
  if (std::any_of(layers.begin(), layers.end(), [](const Layer& layer) { return layer.users.size() > 1; }))
    return;

  Streams streams(graph);
  std::map<TensorId, std::vector<const Operator*>> readers;
  std::vector<Statistics> statistics(graph.tensors.size());
  for (const Operator& op : graph.operators) {
    if (!streams.is_balanced_layer(op) || streams.is_pinned(op.inputs[0])) continue;
    readers[streams.of(op.inputs[0])].push_back(&op);
    statistics[op.inputs[0]].wants_channels = true;
  }
  if (readers.empty()) return;
  gather_statistics(graph, samples_for_outliers(calibration), statistics, threads, reporter);
  std::map<TensorId, Divisors> divisors;
  for (const auto& [stream, ops] : readers) divisors[stream] = stream_divisors(graph, ops, statistics);

  GraphEditor editor(graph);
  for (Operator& op : graph.operators) {
    if (!streams.is_balanced_layer(op)) continue;
    const Divisors& before = divisors[streams.of(op.inputs[0])];
    const Divisors& after = divisors[streams.of(op.outputs[0])];
    if (!before.empty() || !after.empty())
      op.inputs[1] = add_balanced_constant(editor, op.inputs[1], before, after);
    if (!after.empty() && op.input(2) != kNoTensor)
      op.inputs[2] = add_balanced_constant(editor, op.inputs[2], {}, after);
  }
  for (TensorId id = 0; id < statistics.size(); ++id) {
    if (!divisors[streams.of(id)].empty()) graph.tensors[id].name += kBalancedSuffix;
  }
}

}  // namespace textlite::quantize

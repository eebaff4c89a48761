#include "tools/quantize/integer/equalization.h"

#include <map>
#include <numeric>
#include <set>

#include "device/graph/graph_editor.h"
#include "device/kernels/elementwise.h"
#include "tools/quantize/integer/ranges.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

/// What each channel is divided by. Empty leaves all alone.
using Divisors = std::vector<float>;

constexpr size_t kOutlierSamples = 48;
/// At most this share of a tensor's channels is divided.
constexpr double kOutlierShare = 0.25;
/// Dividing must cut the noise's energy to this share.
constexpr double kWorthwhileNoise = 0.8;

/// Brings the largest `share` of the channels down to the size of the next one.
Divisors divisors_for(const ChannelStatistics& channels, double share) {
  Divisors divisors(channels.lows.size());
  for (size_t index = 0; index < divisors.size(); ++index) {
    divisors[index] = std::max(-channels.lows[index], channels.highs[index]);
  }
  std::vector<float> sorted = divisors;
  std::sort(sorted.begin(), sorted.end(), std::greater());
  const float limit = sorted[static_cast<size_t>(share * static_cast<double>(sorted.size()))];
  for (float& divisor : divisors) divisor = limit > 0 ? std::max(1.0F, divisor / limit) : 1;
  return divisors;
}

void multiply_channels(const float* row, int64_t length, const Divisors& factors, float* out) {
  for (int64_t start = 0; start < length; start += std::ssize(factors)) {
    kernels::elementwise().binary(kernels::Binary::Mul, kernels::Broadcast::None, row + start, factors.data(),
                                  out + start, factors.size());
  }
}

/// Outlier channels show in every input, so a part of the samples finds them.
CalibrationSet samples_for_outliers(const CalibrationSet& calibration) {
  const auto few = io::at_most(kOutlierSamples, calibration.samples);
  return {{few.begin(), few.end()}, calibration.ids_input, calibration.mask_input};
}

/// Of the int8 tensor that holds the divided channels.
double squared_step(const ChannelStatistics& channels, const Divisors& divisors) {
  Range range{0, 0};
  for (size_t index = 0; index < divisors.size(); ++index) {
    range.include({channels.lows[index] / divisors[index], channels.highs[index] / divisors[index]});
  }
  return std::pow((range.high - range.low) / 255.0, 2);
}

/// The energy that rounding both the inputs and the weights adds to the layers' outputs, but for a constant
/// factor. A row of weights may cover the channels several times, as a filter does.
double input_noise(const ChannelStatistics& inputs, std::span<const WeightMatrix> layers,
                   const Divisors& divisors) {
  double mean_energy = 0;
  for (size_t index = 0; index < divisors.size(); ++index) {
    mean_energy += inputs.squares[index] / inputs.rows / std::pow(divisors[index], 2) / divisors.size();
  }
  const kernels::ElementwiseKernels& vectors = kernels::elementwise();
  const double input_step = squared_step(inputs, divisors);
  double noise = 0;
  for (const WeightMatrix& weights : layers) {
    std::vector<float> row(weights.columns);
    for (int64_t index = 0; index < weights.rows; ++index) {
      multiply_channels(weights.row(index), weights.columns, divisors, row.data());
      noise += input_step * vectors.dot(row.data(), row.data(), row.size()) +
               std::pow(Range().with(row).magnitude() / 127.0, 2) * mean_energy * weights.columns;
    }
  }
  return noise;
}

/// The best of a few choices, or none if it does not cut the noise clearly.
Divisors quietest_divisors(const ChannelStatistics& channels, FunctionRef<double(const Divisors&)> noise_of) {
  Divisors best;
  if (channels.lows.empty()) return best;
  double least = kWorthwhileNoise * noise_of(divisors_for(channels, 0));
  for (const double share : {kOutlierShare / 64, kOutlierShare / 16, kOutlierShare / 4, kOutlierShare}) {
    Divisors divisors = divisors_for(channels, share);
    const double noise = noise_of(divisors);
    if (noise < least) best = std::move(divisors), least = noise;
  }
  return best;
}

bool keeps_factors(Activation activation) {
  return activation == Activation::None || activation == Activation::Relu;
}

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
                   [&](TensorId id) { return is_float_tensor(graph, id); });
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
    return op.code == OpCode::Add || op.code == OpCode::Relu || op.code == OpCode::Pad ||
           op.code == OpCode::MaxPool2d || op.code == OpCode::AveragePool2d;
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

Divisors output_divisors(const ChannelStatistics& outputs) {
  return quietest_divisors(outputs, [&](const Divisors& divisors) {
    return squared_step(outputs, divisors) *
           std::inner_product(divisors.begin(), divisors.end(), divisors.begin(), 0.0);
  });
}

/// Weights that several operators share, as ALBERT's layers do, get one set of divisors, and stay shared.
class OutlierShrinker {
 public:
  OutlierShrinker(Graph& graph, const Widths& widths) : graph_(graph), editor_(graph) {
    for (const WeightedLayer& layer : find_layers({.graphs = {graph}})) {
      if (layer.has_role(Role::Table)) continue;
      for (const WeightedLayer::User& user : layer.users) {
        const Operator& op = graph.operators[user.op];
        if (!can_shrink(op, layer) || widths.of_weighted(graph, op) != DType::Int8) continue;
        chosen_.insert(user.op);
        readers_[op.inputs[0]].insert(key_of(op));
        weights_[key_of(op)] = layer.weights;
      }
    }
  }

  void decide(const CalibrationSet& calibration, ThreadPool& threads, Reporter& reporter) {
    std::vector<Statistics> statistics(graph_.tensors.size());
    for (const size_t index : chosen_) {
      const Operator& op = graph_.operators[index];
      statistics[op.inputs[0]].wants_channels = statistics[op.outputs[0]].wants_channels = true;
    }
    gather_statistics(graph_, samples_for_outliers(calibration), statistics, threads, reporter);
    std::map<Readers, ChannelStatistics> inputs;
    std::map<const void*, ChannelStatistics> outputs;
    for (const auto& [id, readers] : readers_) inputs[readers].merge(statistics[id].channels);
    for (const size_t index : chosen_) {
      const Operator& op = graph_.operators[index];
      outputs[key_of(op)].merge(statistics[op.outputs[0]].channels);
    }
    for (const auto& entry : inputs) {
      const auto layers = io::transformed(entry.first, [&](const void* key) { return weights_.at(key); });
      if (entry.second.lows.size() != layers[0].columns) continue;
      input_divisors_[entry.first] = quietest_divisors(entry.second, [&](const Divisors& divisors) {
        return input_noise(entry.second, layers, divisors);
      });
    }
    for (const auto& [key, channels] : outputs) {
      if (channels.lows.size() == weights_.at(key).rows) output_divisors_[key] = output_divisors(channels);
    }
  }

  void rewrite() {
    std::vector<Operator> operators = editor_.take_operators();
    for (size_t index = 0; index < operators.size(); ++index) {
      if (chosen_.contains(index)) {
        emit_shrunk(std::move(operators[index]));
      } else {
        editor_.emit(std::move(operators[index]));
      }
    }
  }

 private:
  using Readers = std::set<const void*>;

  const void* key_of(const Operator& op) const { return graph_.tensors[op.inputs[1]].data.data(); }

  bool can_shrink(const Operator& op, const WeightedLayer& layer) const {
    const Shape& input = graph_.tensors[op.inputs[0]].shape;
    return op.code == OpCode::FullyConnected && input.rank() > 0 && input[-1] == layer.weights.columns &&
           keeps_factors(op.options.activation) &&
           (op.input(2) == kNoTensor ||
            graph_.tensors[op.inputs[2]].data.size() == layer.weights.rows * sizeof(float));
  }

  void emit_shrunk(Operator op) {
    const Divisors& before = input_divisors_[readers_.at(op.inputs[0])];
    const Divisors& after = output_divisors_[key_of(op)];
    const TensorId result = op.outputs[0];
    if (!before.empty()) op.inputs[0] = shrunk_input(op.inputs[0], before);
    if (!before.empty() || !after.empty()) op.inputs[1] = balanced(op.inputs[1], before, after);
    if (after.empty()) return editor_.emit(std::move(op));

    if (op.input(2) != kNoTensor) op.inputs[2] = balanced(op.inputs[2], {}, after);
    const TensorId shrunk = op.outputs[0] = editor_.like(result, "shrunk");
    editor_.emit(std::move(op));
    editor_.emit(OpCode::Mul, {shrunk, editor_.floats(editor_[result].name + "/outliers", after)}, result);
  }

  TensorId shrunk_input(TensorId input, const Divisors& divisors) {
    const auto [found, is_new] = shrunk_inputs_.try_emplace(input);
    if (!is_new) return found->second;
    std::vector<float> factors = io::transformed(divisors, [](float divisor) { return 1 / divisor; });
    const TensorId constant = editor_.floats(editor_[input].name + "/shrink", std::move(factors));
    return found->second = editor_.emit(OpCode::Mul, {input, constant}, editor_.like(input, "shrunk"));
  }

  TensorId balanced(TensorId id, const Divisors& before, const Divisors& after) {
    const auto [found, is_new] =
        balanced_.try_emplace({editor_[id].data.data(), before.data(), after.data()});
    if (is_new) found->second = add_balanced_constant(editor_, id, before, after);
    return found->second;
  }

  Graph& graph_;
  GraphEditor editor_;
  std::set<size_t> chosen_;
  std::map<TensorId, Readers> readers_;
  std::map<const void*, WeightMatrix> weights_;
  std::map<Readers, Divisors> input_divisors_;
  std::map<const void*, Divisors> output_divisors_;
  std::map<TensorId, TensorId> shrunk_inputs_;
  std::map<std::tuple<const void*, const void*, const void*>, TensorId> balanced_;
};

}  // namespace

TensorId add_balanced_constant(GraphEditor& editor, TensorId id, const Divisors& before,
                               const Divisors& after) {
  const Tensor tensor = editor[id];
  const int64_t rows = after.empty() ? tensor.shape[0] : std::ssize(after);
  const int64_t columns = tensor.shape.count() / rows;
  std::vector<float> values(tensor.data.as<float>().begin(), tensor.data.as<float>().end());
  for (int64_t index = 0; index < rows; ++index) {
    float* row = &values[index * columns];
    if (!before.empty()) multiply_channels(row, columns, before, row);
    if (!after.empty()) std::for_each(row, row + columns, [&](float& value) { value /= after[index]; });
  }
  tensor.data.release_pages();
  return editor.constant(tensor.name, DType::Float32, tensor.shape, Bytes::own(std::move(values)));
}

void balance_channels(Graph& graph, const CalibrationSet& calibration, ThreadPool& threads,
                      Reporter& reporter) {
  const std::vector<WeightedLayer> layers = find_layers({.graphs = {graph}});
  // Shared weights would need a copy for each user.
  if (std::ranges::any_of(layers, [](const WeightedLayer& layer) { return layer.users.size() > 1; })) return;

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

void shrink_outlier_channels(Graph& graph, const Widths& widths, const CalibrationSet& calibration,
                             ThreadPool& threads, Reporter& reporter) {
  OutlierShrinker shrinker(graph, widths);
  shrinker.decide(calibration, threads, reporter);
  shrinker.rewrite();
}

}  // namespace textlite::quantize

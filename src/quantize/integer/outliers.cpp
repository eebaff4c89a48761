#include "quantize/integer/outliers.h"

#include <map>
#include <numeric>

#include "kernels/elementwise.h"
#include "quantize/graph_editor.h"
#include "quantize/integer/statistics.h"
#include "quantize/layers.h"

namespace textlite::quantize {
namespace {

/// Outlier channels show in every text, so a part of the samples finds them.
constexpr size_t kOutlierSamples = 48;
/// At most this share of a tensor's channels is shrunk.
constexpr double kOutlierShare = 0.25;
/// A MUL is only worth its time if it cuts the noise's energy to this share.
constexpr double kWorthwhileNoise = 0.8;

/// What each channel is divided by. Empty leaves all alone.
using Divisors = std::vector<float>;

float magnitude_of(const ChannelStatistics& channels, size_t index) {
  return std::max(-channels.lows[index], channels.highs[index]);
}

/// Brings the largest `share` of the channels down to the size of the next one.
Divisors divisors_for(const ChannelStatistics& channels, double share) {
  Divisors divisors(channels.lows.size());
  for (size_t index = 0; index < divisors.size(); ++index) divisors[index] = magnitude_of(channels, index);
  std::vector<float> sorted = divisors;
  std::sort(sorted.begin(), sorted.end(), std::greater());
  const float limit = sorted[static_cast<size_t>(share * static_cast<double>(sorted.size()))];
  for (float& divisor : divisors) divisor = limit > 0 ? std::max(1.0F, divisor / limit) : 1;
  return divisors;
}

double squared_step(const ChannelStatistics& channels, const Divisors& divisors) {
  Range range{0, 0};
  for (size_t index = 0; index < divisors.size(); ++index) {
    range.include({channels.lows[index] / divisors[index], channels.highs[index] / divisors[index]});
  }
  return std::pow((range.high - range.low) / 255.0, 2);
}

void multiply_values(const float* left, const float* right, float* out, size_t count) {
  kernels::elementwise().binary(kernels::Binary::Mul, kernels::Broadcast::None, left, right, out, count);
}

/// The energy that rounding both the inputs and the weights adds to the outputs, but for a constant factor.
double input_noise(const ChannelStatistics& inputs, std::span<const WeightMatrix> layers,
                   const Divisors& divisors) {
  double input_energy = 0;
  for (size_t index = 0; index < divisors.size(); ++index) {
    input_energy += inputs.squares[index] / inputs.rows / std::pow(divisors[index], 2);
  }
  const kernels::ElementwiseKernels& vectors = kernels::elementwise();
  const double input_step = squared_step(inputs, divisors);
  std::vector<float> row(divisors.size());
  double noise = 0;
  for (const WeightMatrix& weights : layers) {
    for (int64_t index = 0; index < weights.rows; ++index) {
      multiply_values(weights.row(index), divisors.data(), row.data(), row.size());
      Range range;
      vectors.widen_range(row.data(), row.size(), range.low, range.high);
      noise += input_step * vectors.dot(row.data(), row.data(), row.size()) +
               std::pow(range.magnitude() / 127.0, 2) * input_energy;
    }
  }
  return noise;
}

template <typename Noise>
Divisors quietest_divisors(const ChannelStatistics& channels, Noise noise_of) {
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
    for (const Layer& layer : find_layers({.graphs = {graph}})) {
      if (layer.has_role(Role::Table)) continue;
      for (const Layer::User& user : layer.users) {
        const Operator& op = graph.operators[user.op];
        if (!can_shrink(op, layer) || widths.of_weighted(graph, op) != DType::Int8) continue;
        chosen_.insert(user.op);
        readers_[op.inputs[0]].insert(key_of(op));
        weights_[key_of(op)] = layer.weights;
      }
    }
  }

  void request(std::span<Statistics> statistics) const {
    for (const size_t index : chosen_) {
      const Operator& op = graph_.operators[index];
      statistics[op.inputs[0]].wants_channels = statistics[op.outputs[0]].wants_channels = true;
    }
  }

  void decide(std::span<const Statistics> statistics) {
    std::map<Readers, ChannelStatistics> inputs;
    std::map<const void*, ChannelStatistics> outputs;
    for (const auto& [id, readers] : readers_) inputs[readers].merge(statistics[id].channels);
    for (const size_t index : chosen_) {
      const Operator& op = graph_.operators[index];
      outputs[key_of(op)].merge(statistics[op.outputs[0]].channels);
    }
    for (const auto& entry : inputs) {
      std::vector<WeightMatrix> layers;
      for (const void* key : entry.first) layers.push_back(weights_.at(key));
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

  bool can_shrink(const Operator& op, const Layer& layer) const {
    const Shape& input = graph_.tensors[op.inputs[0]].shape;
    const Activation activation = op.options.activation;
    return op.code == OpCode::FullyConnected && input.rank() > 0 && input[-1] == layer.weights.columns &&
           (activation == Activation::None || activation == Activation::Relu) &&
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
    std::vector<float> factors;
    for (const float divisor : divisors) factors.push_back(1 / divisor);
    const TensorId constant = editor_.floats(editor_[input].name + "/shrink", std::move(factors));
    return found->second = editor_.emit(OpCode::Mul, {input, constant}, editor_.like(input, "shrunk"));
  }

  /// The constant with its columns multiplied by `before`, and its rows divided by `after`.
  TensorId balanced(TensorId id, const Divisors& before, const Divisors& after) {
    const Tensor tensor = editor_[id];
    const auto [found, is_new] = balanced_.try_emplace({tensor.data.data(), before.data(), after.data()});
    if (!is_new) return found->second;
    const int64_t rows = after.empty() ? tensor.shape[0] : after.size();
    const int64_t columns = tensor.shape.count() / rows;
    std::vector<float> values(tensor.data.as<float>().begin(), tensor.data.as<float>().end());
    for (int64_t index = 0; index < rows; ++index) {
      float* row = &values[index * columns];
      if (!before.empty()) multiply_values(row, before.data(), row, columns);
      if (!after.empty()) std::for_each(row, row + columns, [&](float& value) { value /= after[index]; });
    }
    tensor.data.release_pages();
    return found->second =
               editor_.constant(tensor.name, DType::Float32, tensor.shape, Bytes::own(std::move(values)));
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

void shrink_outlier_channels(Graph& graph, const Widths& widths, const Calibration& calibration,
                             ThreadPool& threads, Reporter& reporter) {
  Calibration part = calibration;
  part.samples.resize(std::min(part.samples.size(), kOutlierSamples));
  OutlierShrinker shrinker(graph, widths);
  std::vector<Statistics> statistics(graph.tensors.size());
  shrinker.request(statistics);
  gather_statistics(graph, part, statistics, threads, reporter);
  shrinker.decide(statistics);
  shrinker.rewrite();
}

}  // namespace textlite::quantize

#include "tools/quantize/integer/outliers.h"

#include <map>
#include <numeric>

#include "tools/quantize/graph_editor.h"
#include "tools/quantize/integer/divisors.h"
#include "tools/quantize/layers.h"

namespace textlite::quantize {
namespace {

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

void shrink_outlier_channels(Graph& graph, const Widths& widths, const Calibration& calibration,
                             ThreadPool& threads, Reporter& reporter) {
  OutlierShrinker shrinker(graph, widths);
  std::vector<Statistics> statistics(graph.tensors.size());
  shrinker.request(statistics);
  gather_statistics(graph, samples_for_outliers(calibration), statistics, threads, reporter);
  shrinker.decide(statistics);
  shrinker.rewrite();
}

}  // namespace textlite::quantize

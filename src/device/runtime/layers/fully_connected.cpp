#include <array>
#include <utility>

#include "device/base/error.h"
#include "device/runtime/layers/linear.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

class FullyConnected : LinearKernel {
 public:
  FullyConnected(const Graph& graph, const Node& node, WeightCache& store)
      : LinearKernel(node), input_format_(NumberFormat::of_activation(graph.tensors[node.inputs[0]])) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      std::vector<float> multipliers = requantization_of(graph, node, i);
      const bool unscaled = !multipliers.empty();
      if (unscaled) input_format_.affine.scale = 1;
      layers_.push_back({store.get(graph, {node.inputs[0], node.weights(i), node.bias(i), 0, 1, unscaled}),
                         NumberFormat::of_activation(graph.tensors[node.outputs[i]]),
                         std::move(multipliers)});
    }
    if (node.is_gated) {
      gate_ = std::exchange(layers_[0].weights,
                            store.get(graph, {node.inputs[0], node.weights(1), node.bias(1), 0, 1, false}));
    }
    // XNNPACK, LiteRT's default, is asymmetric whatever the option says, but it leaves uint8 weights alone.
    if (graph.tensors[node.weights(0)].type == DType::UInt8 && !node.options.asymmetric_quantize_inputs) {
      range_ = RowRange::Symmetric;
    }
  }

  void operator()(Frame& frame) const {
    std::array<LinearOutput, kMaxSharedLayers> storage;
    const auto outputs = std::span(storage).first(layers_.size());
    for (int i = 0; i < std::ssize(layers_); ++i) {
      const Layer& layer = layers_[i];
      const float* const residual = size_output(frame, i);
      const float* const multipliers = layer.multipliers.empty() ? nullptr : layer.multipliers.data();
      const auto stride = static_cast<size_t>(layer.weights->columns());
      outputs[i] = {layer.weights.get(), layer.format, frame.output_data(i), stride, residual,
                    multipliers,         gate_.get()};
    }
    const LinearInput input{.format = input_format_,
                            .rows = frame.input(0).shape.count() / layers_[0].weights->depth(),
                            .data = frame.input(0).data,
                            .range = range_};
    run_linear(input, outputs, activation_, frame.threads(),
               frame.scratch(linear_scratch_bytes(input, outputs, frame.threads().threads())));
  }

 private:
  struct Layer {
    SharedWeights weights;
    NumberFormat format;
    std::vector<float> multipliers;
  };

  NumberFormat input_format_;
  RowRange range_ = RowRange::Asymmetric;
  std::vector<Layer> layers_;
  SharedWeights gate_;
};

}  // namespace

Kernel make_fully_connected(const Graph& graph, const Node& node, WeightCache& weights) {
  if (node.options.shuffled_weights) fail(ErrorCode::Unsupported, "its weights are in a shuffled layout");
  return FullyConnected(graph, node, weights);
}

}  // namespace textlite

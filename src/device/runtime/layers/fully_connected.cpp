#include <array>

#include "device/base/error.h"
#include "device/runtime/layers/linear.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

class FullyConnected final : public Kernel {
 public:
  FullyConnected(const Graph& graph, const Node& node, WeightCache& store)
      : op_(single_layer_operator(node)),
        input_format_(NumberFormat::of_activation(graph.tensors[node.inputs[0]])),
        activation_(LinearActivation::of(node)) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      std::vector<float> multipliers = requantization_of(graph, node, i);
      const bool unscaled = !multipliers.empty();
      if (unscaled) input_format_.affine.scale = 1;
      layers_.push_back({store.get(graph, {node.inputs[0], node.weights(i), node.bias(i), 0, 1, unscaled}),
                         NumberFormat::of_activation(graph.tensors[node.outputs[i]]),
                         node.residual(i) != kNoTensor, std::move(multipliers)});
    }
    // XNNPACK, LiteRT's default, is asymmetric whatever the option says, but it leaves uint8 weights alone.
    if (graph.tensors[node.weights(0)].type == DType::UInt8 && !node.options.asymmetric_quantize_inputs) {
      range_ = RowRange::Symmetric;
    }
  }

  void run(Call& call) const override {
    std::array<LinearOutput, kMaxSharedLayers> storage;
    const auto outputs = std::span(storage).first(layers_.size());
    for (int i = 0; i < std::ssize(layers_); ++i) {
      const Layer& layer = layers_[i];
      const int first_operand = 1 + i * static_cast<int>(Node::kLinearOperands);
      const TensorView* residual = layer.has_residual ? &call.input(first_operand + 2) : nullptr;
      call.resize_output(i, linear_output_shape(op_, call.input(0), call.input(first_operand), residual));
      outputs[i] = {layer.weights.get(),
                    layer.format,
                    call.output_data(i),
                    static_cast<size_t>(layer.weights->columns()),
                    residual ? residual->as<float>().data() : nullptr,
                    layer.multipliers.empty() ? nullptr : layer.multipliers.data()};
    }
    const LinearInput input{.format = input_format_,
                            .rows = call.input(0).shape.count() / layers_[0].weights->depth(),
                            .data = call.input(0).data,
                            .range = range_};
    run_linear(input, outputs, activation_, call.threads(),
               call.scratch(linear_scratch_bytes(input, outputs, call.threads().threads())));
  }

 private:
  struct Layer {
    SharedWeights weights;
    NumberFormat format;
    bool has_residual;
    std::vector<float> multipliers;
  };

  Operator op_;
  NumberFormat input_format_;
  LinearActivation activation_;
  RowRange range_ = RowRange::Asymmetric;
  std::vector<Layer> layers_;
};

}  // namespace

KernelPtr make_fully_connected(const Graph& graph, const Node& node, WeightCache& weights) {
  if (node.options.shuffled_weights) fail(ErrorCode::Unsupported, "its weights are in a shuffled layout");
  return std::make_unique<FullyConnected>(graph, node, weights);
}

}  // namespace textlite

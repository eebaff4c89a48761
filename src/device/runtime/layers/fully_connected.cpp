#include <array>

#include "device/base/error.h"
#include "device/runtime/layers/linear.h"
#include "device/runtime/layers/make_kernel.h"
#include "device/runtime/layers/requantization.h"

namespace textlite {
namespace {

class FullyConnected final : public Kernel {
 public:
  FullyConnected(const Graph& graph, const Node& node, WeightStore& store)
      : op_(single_layer_operator(node)),
        input_format_(NumberFormat::of(graph.tensors[node.inputs[0]])),
        finish_(LinearFinish::of(node)) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      std::vector<float> multipliers = requantization_of(graph, node, i);
      const bool unscaled = !multipliers.empty();
      if (unscaled) input_format_.affine.scale = 1;
      layers_.push_back({store.get(graph, {node.inputs[0], node.weights(i), node.bias(i), 0, 1, unscaled}),
                         NumberFormat::of(graph.tensors[node.outputs[i]]), node.addend(i) != kNoTensor,
                         std::move(multipliers)});
    }
    // XNNPACK, LiteRT's default, is asymmetric whatever the option says, but it leaves uint8 weights alone.
    if (graph.tensors[node.weights(0)].type == DType::UInt8 && !node.options.asymmetric_quantize_inputs) {
      range_ = kernels::RowRange::Symmetric;
    }
  }

  void run(Call& call) const override {
    std::array<LinearOutput, kMaxSharedLayers> storage;
    const auto outputs = std::span(storage).first(layers_.size());
    for (int i = 0; i < std::ssize(layers_); ++i) {
      const Layer& layer = layers_[i];
      const int first_operand = 1 + i * static_cast<int>(Node::kLinearOperands);
      const TensorView* addend = layer.has_addend ? &call.input(first_operand + 2) : nullptr;
      call.resize_output(i, linear_output_shape(op_, call.input(0), call.input(first_operand), addend));
      outputs[i] = {layer.weights.get(),
                    layer.format,
                    call.output_data(i),
                    static_cast<size_t>(layer.weights->columns()),
                    addend ? addend->as<float>().data() : nullptr,
                    layer.multipliers.empty() ? nullptr : layer.multipliers.data()};
    }
    const LinearInput input{.format = input_format_,
                            .rows = call.input(0).shape.count() / layers_[0].weights->depth(),
                            .data = call.input(0).data,
                            .range = range_};
    run_linear(input, outputs, finish_, call.threads(),
               call.scratch(linear_scratch_bytes(input, outputs, call.threads().threads())));
  }

 private:
  struct Layer {
    SharedWeights weights;
    NumberFormat format;
    bool has_addend;
    std::vector<float> multipliers;
  };

  Operator op_;
  NumberFormat input_format_;
  LinearFinish finish_;
  kernels::RowRange range_ = kernels::RowRange::Asymmetric;
  std::vector<Layer> layers_;
};

}  // namespace

std::unique_ptr<Kernel> make_fully_connected(const Graph& graph, const Node& node, WeightStore& weights) {
  if (node.options.shuffled_weights) fail(ErrorCode::Unsupported, "its weights are in a shuffled layout");
  return std::make_unique<FullyConnected>(graph, node, weights);
}

}  // namespace textlite

#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

/// A layer whose weights or bias another operator computes. They are packed anew on every run, so this is the
/// one kernel that allocates; fusion folds the usual case, a constant's DEQUANTIZE, beforehand.
class ComputedWeights final : public Kernel {
 public:
  ComputedWeights(const Graph& graph, Node node) : node_(std::move(node)) {
    for (std::vector<TensorId>* operands : {&node_.inputs, &node_.outputs}) {
      for (TensorId& id : *operands) {
        if (id == kNoTensor) continue;
        Tensor tensor = graph.tensors[id];
        TensorId& block_scales = tensor.quantization.block_scales;
        if (block_scales != kNoTensor) block_scales = operands_.add(graph.tensors.at(block_scales));
        id = operands_.add(std::move(tensor));
      }
    }
  }

  void run(Call& call) const override {
    Graph graph = operands_;
    for (int index = 0; index < Node::kLinearOperands; ++index) {
      if (node_.inputs[index] == kNoTensor) continue;
      const TensorView& value = call.input(index);
      Tensor& tensor = graph.tensors[node_.inputs[index]];
      tensor.shape = value.shape;
      tensor.data = Bytes(value.as<uint8_t>(), nullptr);
    }
    WeightStore weights;
    make_constant_layer(graph, node_, weights)->run(call);
  }

 private:
  Node node_;
  Graph operands_;
};

}  // namespace

std::unique_ptr<Kernel> make_computed_layer(const Graph& graph, const Node& node) {
  return std::make_unique<ComputedWeights>(graph, node);
}

}  // namespace textlite

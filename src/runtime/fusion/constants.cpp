#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "runtime/frame.h"
#include "runtime/fusion/passes.h"
#include "runtime/layers/make_kernel.h"

namespace textlite {

void read_float16_weights_in_place(Draft& draft) {
  for (Node& node : draft.nodes) {
    if (node.kind != NodeKind::Linear || !draft.is_float(node.inputs[0])) continue;
    const Node* widening = draft.producer(node.weights(0), OpCode::Dequantize);
    if (!widening) continue;
    const Tensor& stored = draft.tensor(widening->inputs[0]);
    if (stored.type == DType::Float16 && stored.is_constant()) node.inputs[1] = widening->inputs[0];
  }
  draft.tidy();
}

void fold_constants(Draft& draft) {
  const auto is_constant = [&](TensorId id) { return id == kNoTensor || draft.tensor(id).is_constant(); };
  // Every tensor has a slot of its own, so that the frame's limit on memory covers all that is folded.
  std::vector<int32_t> slots(draft.graph.tensors.size());
  std::iota(slots.begin(), slots.end(), 0);
  ThreadPool one_thread;
  std::shared_ptr<Frame> frame;

  for (Node& node : draft.nodes) {
    if (node.code == OpCode::Custom || !std::all_of(node.inputs.begin(), node.inputs.end(), is_constant))
      continue;
    if (!frame) frame = std::make_shared<Frame>(draft.graph, slots, std::ssize(slots), one_thread);
    in_context(node_name(node), [&] {
      WeightStore weights;
      frame->run(node, make_kernel(draft.graph, node, /*packed=*/false, weights).get());
    });
    // An empty result cannot be told from a tensor that is not constant.
    const auto is_empty = [&](TensorId id) { return frame->value(id).bytes == 0; };
    if (std::any_of(node.outputs.begin(), node.outputs.end(), is_empty)) continue;
    for (const TensorId id : node.outputs) {
      const TensorView& value = frame->value(id);
      Tensor& tensor = draft.graph.tensors[id];
      tensor.shape = value.shape;
      // The frame stays only as the owner of the memory.
      tensor.data = node.is_alias() ? draft.tensor(node.inputs[0]).data : Bytes(value.as<uint8_t>(), frame);
    }
    node.outputs.clear();
  }
  draft.tidy();
}

}  // namespace textlite

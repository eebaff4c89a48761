#include <algorithm>
#include <numeric>
#include <set>

#include "device/base/error.h"
#include "device/graph/shape_rules.h"
#include "device/graph/work.h"
#include "device/runtime/frame.h"
#include "device/runtime/fusion/passes.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

/// Keeps loading in proportion to the file. A node that would overdraw it stays in the graph, to be run.
class FoldingBudget {
 public:
  explicit FoldingBudget(const Graph& graph) {
    std::set<const uint8_t*> buffers;
    for (const Tensor& tensor : graph.tensors) {
      if (!buffers.insert(tensor.data.data()).second) continue;
      bytes_ += kBytesForEachStored * static_cast<double>(tensor.data.size());
      work_ += kWorkForEachStored * static_cast<double>(tensor.data.size());
    }
  }

  /// Returns false, and takes nothing, if the node costs too much or only its kernel can tell the cost.
  bool pay_for(const Graph& graph, const Node& node) {
    if (node.is_alias()) return true;
    Operator op = node;
    if (node.kind == NodeKind::Linear) op.inputs.resize(Node::kLinearOperands);
    std::vector<TensorView> views(op.inputs.size());
    std::vector<const TensorView*> inputs(op.inputs.size());
    double work = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (op.inputs[i] == kNoTensor) continue;
      inputs[i] = &(views[i] = view_of(graph.tensors[op.inputs[i]]));
      work += static_cast<double>(views[i].bytes);
    }
    std::vector<Shape> shapes(op.outputs.size());
    if (!infer_shapes(op, inputs, shapes)) return false;
    work += repeated_work(op, inputs, shapes[0]);
    double bytes = 0;
    for (size_t i = 0; i < shapes.size(); ++i) {
      const DType type = graph.tensors[op.outputs[i]].type;
      if (type == DType::String) return false;
      bytes += static_cast<double>(byte_size(type, shapes[i].count()));
    }
    if (bytes > bytes_ || work > work_) return false;
    bytes_ -= bytes;
    work_ -= work;
    return true;
  }

 private:
  /// Enough to widen int4 weights to float32, and then to transpose them.
  static constexpr double kBytesForEachStored = 16;
  static constexpr double kWorkForEachStored = 256;

  double bytes_ = 16 << 20;
  double work_ = 1 << 28;
};

}  // namespace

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
  FoldingBudget budget(draft.graph);

  for (Node& node : draft.nodes) {
    if (node.code == OpCode::Custom || !std::all_of(node.inputs.begin(), node.inputs.end(), is_constant))
      continue;
    if (!in_context(node_name(node), [&] { return budget.pay_for(draft.graph, node); })) continue;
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

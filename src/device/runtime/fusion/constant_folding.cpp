#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "device/base/error.h"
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
  bool pay_for(const FusionEditor& editor, const Node& node) {
    if (node.is_alias()) return true;
    const std::optional<NodeShapes> shapes = editor.shapes_of(node);
    if (!shapes) return false;
    // The distances between all tokens of a long text are left for `describe_attention` to remove.
    if (node.is_plain(OpCode::Sub) && !editor.is_float(node.outputs[0]) &&
        shapes->outputs[0].count() > 1 << 20)
      return false;
    double work = shapes->work;
    for (const TensorId id : node.inputs)
      work += id == kNoTensor ? 0 : static_cast<double>(editor[id].data.size());
    double bytes = 0;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const DType type = editor[node.outputs[i]].type;
      if (type == DType::String) return false;
      bytes += std::ceil(static_cast<double>(shapes->outputs[i].count()) * bits_of(type) / 8);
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

void read_float16_weights_in_place(FusionEditor& editor) {
  for (Node& node : editor.nodes) {
    if (node.kind != NodeKind::Linear || !editor.is_float(node.inputs[0])) continue;
    const Node* widening = editor.producer(node.weights(0), OpCode::Dequantize);
    if (!widening) continue;
    const Tensor& stored = editor[widening->inputs[0]];
    if (stored.type == DType::Float16 && stored.is_constant()) node.inputs[1] = widening->inputs[0];
  }
  editor.refresh();
}

void fold_constants(FusionEditor& editor) {
  const auto is_constant = [&](TensorId id) { return id == kNoTensor || editor[id].is_constant(); };
  // Every tensor has a slot of its own, so that the frame's limit on memory covers all that is folded.
  std::vector<int32_t> slots(editor.graph().tensors.size());
  std::iota(slots.begin(), slots.end(), 0);
  ThreadPool one_thread;
  std::shared_ptr<Frame> frame;
  FoldingBudget budget(editor.graph());

  for (Node& node : editor.nodes) {
    if (node.code == OpCode::Custom || !std::all_of(node.inputs.begin(), node.inputs.end(), is_constant))
      continue;
    if (!in_context(node.name(), [&] { return budget.pay_for(editor, node); })) continue;
    if (!frame) frame = std::make_shared<Frame>(editor.graph(), slots, std::ssize(slots), one_thread);
    in_context(node.name(), [&] {
      WeightCache weights;
      frame->run(node, make_kernel(editor.graph(), node, weights));
    });
    // An empty result cannot be told from a tensor that is not constant.
    const auto is_empty = [&](TensorId id) { return frame->value(id).bytes == 0; };
    if (std::any_of(node.outputs.begin(), node.outputs.end(), is_empty)) continue;
    for (const TensorId id : node.outputs) {
      const TensorView& value = frame->value(id);
      // The frame stays only as the owner of the memory.
      editor.set_constant(id, value.shape,
                          node.is_alias() ? editor[node.inputs[0]].data : Bytes(value.as<uint8_t>(), frame));
    }
    node.outputs.clear();
  }
  editor.refresh();
}

}  // namespace textlite

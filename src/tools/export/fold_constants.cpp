#include "tools/export/fold_constants.h"

#include <algorithm>

#include "device/graph/graph_editor.h"
#include "device/runtime/executor.h"

namespace textlite::exporter {
namespace {

/// A result may outgrow its operands up to this many elements.
constexpr int64_t kMaxFoldedGrowth = int64_t{1} << 20;

bool worth_folding(const Graph& graph, const Operator& op) {
  int64_t operand_elements = 0;
  for (TensorId id : op.inputs) {
    if (id == kNoTensor) continue;
    if (!graph.tensors[id].is_constant()) return false;
    operand_elements += graph.tensors[id].shape.count();
  }
  return graph.tensors[op.outputs[0]].shape.count() <= std::max(operand_elements, kMaxFoldedGrowth);
}

Bytes evaluate_alone(const Graph& graph, Operator op) {
  Graph alone;
  for (TensorId& id : op.inputs) id = id == kNoTensor ? id : alone.add(graph.tensors[id]);
  op.outputs = {alone.add(graph.tensors[op.outputs[0]])};
  alone.outputs = op.outputs;
  alone.operators.push_back(std::move(op));

  const Plan plan(std::move(alone), {.fuse = false});
  ThreadPool one_thread;
  Executor executor(plan, one_thread);
  const auto result = executor.run({})[0].as<uint8_t>();
  return Bytes::own(std::vector(result.begin(), result.end()));
}

}  // namespace

Graph fold_constants(Graph graph) {
  const Connections links(graph);
  std::vector<int> folded_reads(graph.tensors.size());
  std::vector<Operator> kept;
  for (Operator& op : graph.operators) {
    if (!worth_folding(graph, op)) {
      kept.push_back(std::move(op));
      continue;
    }
    graph.tensors[op.outputs[0]].data = evaluate_alone(graph, op);
    for (TensorId id : op.inputs) {
      if (id == kNoTensor || ++folded_reads[id] < links.reads(id)) continue;
      graph.tensors[id].data.release_pages();
      graph.tensors[id].data = {};
    }
  }
  graph.operators = std::move(kept);
  return pruned(std::move(graph));
}

}  // namespace textlite::exporter

#include "tools/quantize/float_model.h"

#include <algorithm>
#include <set>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/graph/op_table.h"
#include "device/graph/shape_rules.h"
#include "tools/quantize/layers.h"
#include "tools/write/graph_builder.h"

namespace textlite::quantize {
namespace {

/// Bytes that pick entries of a codebook, as in the n-gram models that `train` writes.
bool has_coded_table(const Graph& graph) {
  std::set<TensorId> codes;
  for (const Operator& op : graph.operators) {
    if (op.custom_name == "KmeansEmbeddingLookup") return true;
    if (op.code != OpCode::Gather && op.code != OpCode::Cast) continue;
    const Tensor& source = graph.tensors[op.inputs[0]];
    if (is_float_constant(source) && codes.contains(op.input(1))) return true;
    if ((source.is_constant() && source.type == DType::UInt8) || codes.contains(op.inputs[0]))
      codes.insert(op.outputs[0]);
  }
  return false;
}

void require_float_graph(const Graph& graph) {
  for (const Operator& op : graph.operators) check_operand_counts(op);
  if (has_coded_table(graph)) {
    fail(ErrorCode::BadInput,
         "the model is already quantized, since its tables hold codes; for a smaller one, give --max-size or "
         "--quantize to `textlite train`");
  }
  for (const Tensor& tensor : graph.tensors) {
    const bool is_scaled =
        tensor.type != DType::Float32 && bits_of(tensor.type) <= 16 && tensor.quantization.present();
    if (!is_scaled && !(tensor.type == DType::Float16 && tensor.is_constant())) continue;
    fail(ErrorCode::BadInput, "the model is already quantized (tensor {} is {}); start from its float32 file",
         tensor.name, name_of(tensor.type));
  }
}

/// The tensor's shape, with another length for each free axis if `resized`.
TensorView view_at(const Tensor& tensor, bool resized) {
  TensorView view = view_of(tensor);
  if (!resized || signature_of(tensor).rank() != view.shape.rank()) return view;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (signature_of(tensor)[axis] < 0) view.shape[axis] += view.shape[axis] > 1 ? -1 : 1;
  }
  return view;
}

/// Empty where the shapes are known only in a run, or the operands do not fit together.
std::vector<Shape> output_shapes(const Graph& graph, const Operator& op, bool resized) {
  std::vector<TensorView> views(op.inputs.size());
  std::vector<const TensorView*> operands(op.inputs.size());
  for (size_t index = 0; index < op.inputs.size(); ++index) {
    if (op.inputs[index] == kNoTensor) continue;
    views[index] = view_at(graph.tensors[op.inputs[index]], resized);
    operands[index] = &views[index];
  }
  std::vector<Shape> shapes(op.outputs.size());
  try {
    if (infer_shapes(op, operands, shapes)) return shapes;
  } catch (const Error&) {
    // Running the model names the fault, if it is one.
  }
  return {};
}

/// A file may leave a computed tensor's shape empty, which reads as a scalar's.
void infer_missing_shapes(Graph& graph) {
  std::set<TensorId> unknown;
  const auto is_unknown = [&](TensorId id) { return unknown.contains(id); };
  const auto is_empty = [&](TensorId id) { return id != kNoTensor && graph.tensors[id].shape.rank() == 0; };
  for (const Operator& op : graph.operators) {
    if (std::ranges::any_of(op.outputs, is_empty)) {
      const std::vector<Shape> stored =
          std::ranges::any_of(op.inputs, is_unknown) ? std::vector<Shape>() : output_shapes(graph, op, false);
      const std::vector<Shape> resized = output_shapes(graph, op, true);
      for (size_t index = 0; index < op.outputs.size(); ++index) {
        if (!is_empty(op.outputs[index])) continue;
        if (stored.empty()) {
          unknown.insert(op.outputs[index]);
        } else {
          set_shape(graph.tensors[op.outputs[index]], stored[index],
                    (resized.empty() ? stored : resized)[index]);
        }
      }
    }
    const std::optional<WeightUse> use = weight_use(graph, op);
    if (!use) continue;
    const TensorId needed = use->role == Role::Table ? op.outputs[0] : op.inputs[0];
    if (!is_unknown(needed)) continue;
    fail(ErrorCode::Unsupported,
         "tensor {} has no stored shape, which a quantized {} needs; convert the model again, with the "
         "shapes of its inputs",
         graph.tensors[needed].name, operator_name(op));
  }
}

}  // namespace

ModelFile prepared_float_model(ModelFile model) {
  for (Graph& graph : model.graphs) {
    require_float_graph(graph);
    infer_missing_shapes(graph);
  }
  return model;
}

}  // namespace textlite::quantize

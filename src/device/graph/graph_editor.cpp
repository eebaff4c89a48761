#include "device/graph/graph_editor.h"

#include <fmt/core.h>

namespace textlite {
namespace {

template <typename Visit>
void visit_references(ModelFile& model, size_t index, Visit visit) {
  const auto visit_all = [&](std::vector<TensorId>& ids) {
    for (TensorId& id : ids) visit(id);
  };
  Graph& graph = model.graphs[index];
  visit_all(graph.inputs);
  visit_all(graph.outputs);
  for (Operator& op : graph.operators) {
    visit_all(op.inputs);
    visit_all(op.outputs);
    visit_all(op.intermediates);
  }
  for (Tensor& tensor : graph.tensors) {
    visit(tensor.quantization.block_scales);
    visit(tensor.quantization.block_zero_points);
  }
  for (Signature& signature : model.signatures) {
    if (signature.graph != index) continue;
    for (NamedTensor& input : signature.inputs) visit(input.tensor);
    for (NamedTensor& output : signature.outputs) visit(output.tensor);
  }
}

}  // namespace

TensorId GraphEditor::emit(OpCode code, std::vector<TensorId> inputs, TensorId output,
                           const Options& options) {
  emit({.code = code, .inputs = std::move(inputs), .outputs = {output}, .options = options});
  return output;
}

std::optional<float> GraphEditor::scalar_of(TensorId id) const {
  const Bytes& data = graph_.tensors[id].data;
  return is_float(id) && data.size() == sizeof(float) ? std::optional(data.as<float>()[0]) : std::nullopt;
}

std::span<const int32_t> GraphEditor::integers_of(TensorId id) const {
  const Tensor& tensor = graph_.tensors[id];
  return tensor.type == DType::Int32 ? tensor.data.as<int32_t>() : std::span<const int32_t>();
}

TensorId GraphEditor::like(TensorId model, std::string_view suffix, DType type) {
  const Tensor& tensor = graph_.tensors[model];
  return reshaped(model, suffix, type, tensor.shape, signature_of(tensor));
}

TensorId GraphEditor::reshaped(TensorId model, std::string_view suffix, DType type, const Shape& stored,
                               const Shape& signature) {
  Tensor tensor{.name = fmt::format("{}/{}", graph_.tensors[model].name, suffix),
                .type = type,
                .shape = stored,
                .has_rank = graph_.tensors[model].has_rank};
  if (signature != stored) tensor.signature = signature;
  return graph_.add(std::move(tensor));
}

TensorId GraphEditor::row_summary(TensorId model, std::string_view suffix, DType type) {
  Shape stored = graph_.tensors[model].shape;
  Shape signature = signature_of(graph_.tensors[model]);
  if (stored.rank() > 0) stored[-1] = signature[-1] = 1;
  return reshaped(model, suffix, type, stored, signature);
}

TensorId GraphEditor::constant(std::string name, DType type, const Shape& shape, Bytes data) {
  return graph_.add({.name = std::move(name), .type = type, .shape = shape, .data = std::move(data)});
}

TensorId GraphEditor::integers(std::string name, std::vector<int32_t> values) {
  const Shape shape = {static_cast<int32_t>(values.size())};
  return constant(std::move(name), DType::Int32, shape, Bytes::own(std::move(values)));
}

TensorId GraphEditor::floats(std::string name, std::vector<float> values) {
  const Shape shape = {static_cast<int32_t>(values.size())};
  return constant(std::move(name), DType::Float32, shape, Bytes::own(std::move(values)));
}

void GraphEditor::set_constant(TensorId id, const Shape& shape, Bytes data) {
  graph_.tensors[id].shape = shape;
  graph_.tensors[id].data = std::move(data);
}

void Connections::connect(const Operator& op, int index) {
  for (const TensorId id : op.inputs) {
    if (id == kNoTensor) continue;
    TensorLinks& links = links_[id];
    if (links.reads++ == 0 || links.consumers.back() != index) links.consumers.push_back(index);
  }
  for (const TensorId id : op.outputs) {
    if (id != kNoTensor) links_[id].producer = index;
  }
}

void drop_unused_tensors(ModelFile& model) {
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    std::vector<Tensor>& tensors = model.graphs[index].tensors;
    std::vector<bool> used(tensors.size());
    visit_references(model, index, [&](TensorId id) {
      if (id != kNoTensor) used[id] = true;
    });
    std::vector<Tensor> kept;
    std::vector<TensorId> new_ids(tensors.size());
    for (size_t id = 0; id < tensors.size(); ++id) {
      new_ids[id] = static_cast<TensorId>(kept.size());
      if (used[id]) kept.push_back(std::move(tensors[id]));
    }
    tensors = std::move(kept);
    visit_references(model, index, [&](TensorId& id) {
      if (id != kNoTensor) id = new_ids[id];
    });
  }
}

Graph pruned(Graph graph) {
  drop_unused_operators(graph, graph.operators);
  ModelFile model;
  model.graphs.push_back(std::move(graph));
  drop_unused_tensors(model);
  return std::move(model.graphs[0]);
}

}  // namespace textlite

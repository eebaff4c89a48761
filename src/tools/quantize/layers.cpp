#include "tools/quantize/layers.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/graph/op_table.h"
#include "tools/write/graph_builder.h"

namespace textlite::quantize {
namespace {

/// Layers below this size are minor while, all together, they hold at most 1% of the weights.
constexpr int64_t kMinorLayerSize = 16384;
constexpr int64_t kMinorLayersShare = 100;

bool has_float_weights(const Graph& graph, const Operator& op, size_t input, int lowest_rank,
                       int highest_rank) {
  if (op.inputs.size() < 2 || op.outputs.size() != 1) return false;
  if (op.inputs[0] == kNoTensor || op.inputs[1] == kNoTensor || op.outputs[0] == kNoTensor) return false;
  const Tensor& weights = graph.tensors[op.inputs[input]];
  return is_float_constant(weights) && graph.tensors[op.outputs[0]].type == DType::Float32 &&
         weights.shape.rank() >= lowest_rank && weights.shape.rank() <= highest_rank;
}

/// GATHER_ND with one coordinate, and few enough free dimensions for a constant RESHAPE.
bool gathers_whole_rows(const Graph& graph, const Operator& op) {
  const Shape& ids = signature_of(graph.tensors[op.inputs[1]]);
  return ids.rank() > 0 && ids[-1] == 1 && std::count(ids.begin(), ids.end(), -1) <= 1;
}

void mark_minor_layers(std::vector<WeightedLayer>& layers) {
  int64_t total = 0;
  std::map<int64_t, int64_t> total_by_size;
  for (const WeightedLayer& layer : layers) {
    total += layer.weights.count();
    total_by_size[layer.weights.count()] += layer.weights.count();
  }
  int64_t largest_minor = 0;
  int64_t allowance = total / kMinorLayersShare;
  for (const auto& [size, sum] : total_by_size) {
    allowance -= sum;
    if (size < kMinorLayerSize && allowance >= 0) largest_minor = size;
  }
  for (WeightedLayer& layer : layers) {
    layer.share = static_cast<double>(layer.weights.count()) / static_cast<double>(total);
    layer.is_minor = layer.weights.count() <= largest_minor;
  }
}

bool is_pointwise_convolution(const Graph& graph, const Operator& op) {
  if (op.code != OpCode::Conv2d || !has_float_weights(graph, op, 1, 4, 4)) return false;
  const Shape& filter = graph.tensors[op.inputs[1]].shape;
  const Shape& image = graph.tensors[op.inputs[0]].shape;
  return filter[1] == 1 && filter[2] == 1 && op.options.stride_height == 1 && op.options.stride_width == 1 &&
         image.rank() == 4 && image[3] == filter[3];
}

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

/// The tensor's shape with another length for each free axis.
Shape resized_shape(const Tensor& tensor) {
  Shape shape = tensor.shape;
  for (int axis = 0; axis < shape.rank() && signature_of(tensor).rank() == shape.rank(); ++axis) {
    if (signature_of(tensor)[axis] < 0) shape[axis] += shape[axis] > 1 ? -1 : 1;
  }
  return shape;
}

/// Empty where the shapes are known only in a run, or the operands do not fit together.
std::vector<Shape> shapes_if_known(const Graph& graph, const Operator& op, bool resized) {
  try {
    return output_shapes(graph, op, [&](TensorId id) {
      return resized ? resized_shape(graph.tensors[id]) : graph.tensors[id].shape;
    });
  } catch (const Error&) {
    return {};  // running the model names the fault, if it is one
  }
}

/// A file may leave a computed tensor's shape empty, which reads as a scalar's.
void infer_missing_shapes(Graph& graph) {
  std::set<TensorId> unknown;
  const auto is_unknown = [&](TensorId id) { return unknown.contains(id); };
  const auto is_empty = [&](TensorId id) { return id != kNoTensor && graph.tensors[id].shape.rank() == 0; };
  for (const Operator& op : graph.operators) {
    if (std::ranges::any_of(op.outputs, is_empty)) {
      const std::vector<Shape> stored = std::ranges::any_of(op.inputs, is_unknown)
                                            ? std::vector<Shape>()
                                            : shapes_if_known(graph, op, false);
      const std::vector<Shape> resized = shapes_if_known(graph, op, true);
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

/// The operators by which an export drops the pieces of an unknown word, and moves the other ids up.
bool moves_ids(const Operator& op, const std::set<TensorId>& holds_ids) {
  if (op.code == OpCode::ScatterNd) return holds_ids.contains(op.inputs[1]);
  return (op.code == OpCode::Gather || op.code == OpCode::Mul) && holds_ids.contains(op.inputs[0]);
}

}  // namespace

std::optional<WeightUse> weight_use(const Graph& graph, const Operator& op) {
  const auto use_if = [](bool fits, Role role, size_t input) {
    return fits ? std::optional(WeightUse{role, input}) : std::nullopt;
  };
  switch (op.code) {
    case OpCode::FullyConnected:
      return use_if(has_float_weights(graph, op, 1, 2, 2) && !op.options.shuffled_weights, Role::Linear, 1);
    case OpCode::Conv2d:
      return use_if(has_float_weights(graph, op, 1, 4, 4), Role::Convolution, 1);
    case OpCode::DepthwiseConv2d:
    case OpCode::BatchMatmul:
      return use_if(has_float_weights(graph, op, 1, 2, kMaxRank), Role::Expanded, 1);
    case OpCode::EmbeddingLookup:
      return use_if(has_float_weights(graph, op, 1, 2, 2), Role::Table, 1);
    case OpCode::Gather:
      return use_if(has_float_weights(graph, op, 0, 2, 2) && op.options.batch_dims == 0 &&
                        (op.options.axis == 0 || op.options.axis == -2),
                    Role::Table, 0);
    case OpCode::GatherNd:
      return use_if(has_float_weights(graph, op, 0, 2, 2) && gathers_whole_rows(graph, op), Role::Table, 0);
    default:
      return std::nullopt;
  }
}

std::vector<size_t> lookups_of(const Graph& graph, TensorId ids) {
  std::set<TensorId> holds_ids = {ids};
  std::vector<size_t> lookups;
  for (size_t index = 0; index < graph.operators.size(); ++index) {
    const Operator& op = graph.operators[index];
    if (std::ranges::none_of(op.inputs, [&](TensorId id) { return holds_ids.contains(id); })) continue;
    const std::optional<WeightUse> use = weight_use(graph, op);
    if (use && use->role == Role::Table) {
      lookups.push_back(index);
    } else if (op.code == OpCode::Reshape || op.code == OpCode::StridedSlice || op.code == OpCode::Cast ||
               op.code == OpCode::Concatenation || op.code == OpCode::SelectV2 || moves_ids(op, holds_ids)) {
      holds_ids.insert(op.outputs[0]);
    }
  }
  return lookups;
}

size_t WeightedLayer::count_users(Role role) const {
  return std::ranges::count_if(users, [&](const User& user) { return user.use.role == role; });
}

std::vector<WeightedLayer> find_layers(const ModelFile& model) {
  std::vector<WeightedLayer> layers;
  std::map<std::tuple<const void*, int64_t, int64_t, bool>, size_t> positions;
  for (size_t graph_index = 0; graph_index < model.graphs.size(); ++graph_index) {
    const Graph& graph = model.graphs[graph_index];
    for (size_t index = 0; index < graph.operators.size(); ++index) {
      const std::optional<WeightUse> use = weight_use(graph, graph.operators[index]);
      if (!use) continue;
      const Tensor& tensor = graph.tensors[graph.operators[index].inputs[use->input]];
      const bool by_column = use->role == Role::Expanded;
      const WeightMatrix weights = WeightMatrix::of(tensor, by_column);
      const auto [found, is_new] = positions.try_emplace(
          {tensor.data.data(), weights.rows, weights.columns, by_column}, layers.size());
      if (is_new) layers.push_back({tensor.name, weights});
      layers[found->second].users.push_back({graph_index, index, *use});
    }
  }
  mark_minor_layers(layers);
  return layers;
}

void rewrite_as_fully_connected(Graph& graph, bool convolutions_too) {
  GraphEditor editor(graph);
  std::map<std::pair<TensorId, bool>, TensorId> matrices;
  for (Operator& op : graph.operators) {
    const bool is_product =
        op.code == OpCode::BatchMatmul && !op.options.transpose_left && has_float_weights(graph, op, 1, 2, 2);
    if (!is_product && !(convolutions_too && is_pointwise_convolution(graph, op))) continue;
    const bool transposes = is_product && !op.options.transpose_right;
    const auto [matrix, is_new] = matrices.try_emplace({op.inputs[1], transposes});
    if (is_new) {
      WeightMatrix weights = WeightMatrix::of(editor[op.inputs[1]]);
      if (transposes) weights = weights.transposed();
      const Shape shape = {static_cast<int32_t>(weights.rows), static_cast<int32_t>(weights.columns)};
      matrix->second = editor.constant(editor[op.inputs[1]].name, DType::Float32, shape, weights.data);
    }
    op = {.code = OpCode::FullyConnected,
          .inputs = {op.inputs[0], matrix->second, op.input(2)},
          .outputs = op.outputs,
          .options = {.activation = op.options.activation, .keep_dims = true}};
  }
}

ModelFile prepared_float_model(ModelFile model) {
  for (Graph& graph : model.graphs) {
    require_float_graph(graph);
    infer_missing_shapes(graph);
  }
  return model;
}

}  // namespace textlite::quantize

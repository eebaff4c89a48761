#include "tools/quantize/layers.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "device/graph/graph_editor.h"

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
               op.code == OpCode::Concatenation || op.code == OpCode::SelectV2) {
      holds_ids.insert(op.outputs[0]);
    }
  }
  return lookups;
}

bool WeightedLayer::has_role(Role role) const {
  return std::any_of(users.begin(), users.end(), [&](const User& user) { return user.use.role == role; });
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
      const WeightMatrix weights = by_column ? WeightMatrix::by_last_axis(tensor) : WeightMatrix::of(tensor);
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

}  // namespace textlite::quantize

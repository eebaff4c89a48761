#include "device/runtime/layers/make_kernel.h"

#include "device/base/error.h"
#include "device/runtime/operators/factories.h"
#include "device/runtime/operators/registry.h"

namespace textlite {

std::unique_ptr<Kernel> make_constant_layer(const Graph& graph, const Node& node, WeightStore& weights) {
  if (node.code != OpCode::Conv2d) return make_fully_connected(graph, node, weights);
  return suits_winograd(graph, node) ? make_winograd(graph, node, weights)
                                     : make_convolution(graph, node, weights);
}

std::unique_ptr<Kernel> make_kernel(const Graph& graph, const Node& node, bool packed, WeightStore& weights) {
  switch (node.kind) {
    case NodeKind::Linear:
      return node.has_constant_weights(graph) ? make_constant_layer(graph, node, weights)
                                              : make_computed_layer(graph, node);
    case NodeKind::LayerNorm:
      return make_layer_norm(node);
    case NodeKind::Attention:
      return make_attention(node, packed);
    case NodeKind::FirstRows:
      return make_first_rows(node);
    case NodeKind::NGramEmbedding:
      return operators::make_ngram_embedding(graph, node);
    case NodeKind::Plain:
      break;
  }
  if (node.code == OpCode::BatchMatmul) return make_batch_matmul(graph, node, weights);
  if (!node.is_alias()) return find_kernel(node)(graph, node);

  const DType from = graph.tensors[node.inputs[0]].type;
  const DType to = graph.tensors[node.outputs[0]].type;
  if (from != to) fail(ErrorCode::Damaged, "it cannot turn {} into {}", name_of(from), name_of(to));
  return nullptr;
}

}  // namespace textlite

#include "device/runtime/node.h"

#include "device/graph/op_table.h"

namespace textlite {

std::string node_name(const Node& node) {
  switch (node.kind) {
    case NodeKind::LayerNorm:
      return "fused layer norm";
    case NodeKind::Attention:
      return "fused attention";
    case NodeKind::FirstRows:
      return "first tokens";
    case NodeKind::NGramEmbedding:
      return "fused n-gram embedding";
    case NodeKind::Plain:
    case NodeKind::Linear:
      break;
  }
  return operator_name(node);
}

}  // namespace textlite

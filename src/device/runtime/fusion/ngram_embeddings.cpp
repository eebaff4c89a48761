// The front of a file from `textlite train`. For each group g:
//
//   means[g] = KmeansEmbeddingLookup(index[g][UNPACK(NGramHash(text))[g]], codes[g], codebook[g])
//   result = CONCATENATION(means) * SQRT(the number of tokens)
//
// Its operators do so little that stepping from one to the next would take most of the time.

#include <algorithm>

#include "device/runtime/fusion/passes.h"

namespace textlite {
namespace {

Node* custom_producer(Draft& draft, TensorId id, std::string_view name, size_t inputs) {
  Node* node = draft.producer(id, OpCode::Custom);
  if (!node || node->custom_name != name || node->inputs.size() != inputs || node->outputs.size() != 1)
    return nullptr;
  return std::ranges::count(node->inputs, kNoTensor) == 0 ? node : nullptr;
}

/// The UNPACK whose rows' length this is the root of.
Node* unpack_under_root(Draft& draft, TensorId root) {
  const Node* sqrt = draft.producer(root, OpCode::Sqrt);
  const Node* cast = sqrt && draft.is_float(root) ? draft.producer(sqrt->inputs[0], OpCode::Cast) : nullptr;
  const Node* slice = cast ? draft.producer(cast->inputs[0], OpCode::StridedSlice) : nullptr;
  if (!slice || slice->inputs.size() != 4 || slice->options != Options()) return nullptr;
  const auto holds = [&](int input, int32_t value) {
    return std::ranges::equal(draft.integers(slice->inputs[input]), std::span(&value, 1));
  };
  const Node* shape =
      holds(1, 1) && holds(2, 2) && holds(3, 1) ? draft.producer(slice->inputs[0], OpCode::Shape) : nullptr;
  Node* unpack = shape ? draft.producer(shape->inputs[0], OpCode::Unpack) : nullptr;
  return unpack && unpack->options.axis == 1 ? unpack : nullptr;
}

/// Appends a group's index, codes and codebook, if `mean` is looked up by `ids`.
bool add_group_operands(Draft& draft, TensorId mean, TensorId ids, std::vector<TensorId>& operands) {
  const Node* lookup = custom_producer(draft, mean, "KmeansEmbeddingLookup", 3);
  if (!lookup || draft.tensor(lookup->inputs[0]).type != DType::Int32) return false;
  TensorId index = kNoTensor;
  if (lookup->inputs[0] != ids) {
    const Node* cast = draft.producer(lookup->inputs[0], OpCode::Cast);
    const Node* gather = cast ? draft.producer(cast->inputs[0], OpCode::Gather) : nullptr;
    if (!gather || gather->input(1) != ids || gather->options != Options()) return false;
    index = gather->inputs[0];
    const Tensor& rows = draft.tensor(index);
    if (!rows.is_constant() || rows.type != DType::Int16 || rows.shape.rank() != 1) return false;
  }
  operands.insert(operands.end(), {index, lookup->inputs[1], lookup->inputs[2]});
  return true;
}

bool fuse_ngram_embedding(Draft& draft, Node& product) {
  const Node* join = draft.producer(product.inputs[0], OpCode::Concatenation);
  const Node* unpack =
      join && join->options.axis == 1 ? unpack_under_root(draft, product.inputs[1]) : nullptr;
  const Node* hash = unpack ? custom_producer(draft, unpack->inputs[0], "NGramHash", 1) : nullptr;
  if (!hash || join->inputs.size() != unpack->outputs.size()) return false;
  Node fused = *hash;
  for (size_t group = 0; group < join->inputs.size(); ++group) {
    if (!add_group_operands(draft, join->inputs[group], unpack->outputs[group], fused.inputs)) return false;
  }
  fused.kind = NodeKind::NGramEmbedding;
  fused.outputs = product.outputs;
  product = std::move(fused);
  return true;
}

}  // namespace

int fuse_ngram_embeddings(Draft& draft) {
  int count = 0;
  for (Node& node : draft.nodes) {
    const bool is_product = node.kind == NodeKind::Plain && node.code == OpCode::Mul &&
                            node.options.activation == Activation::None;
    count += is_product && fuse_ngram_embedding(draft, node);
  }
  draft.tidy();
  return count;
}

}  // namespace textlite

// The front of a language identifier from `textlite train`. For each group g:
//
//   means[g] = KmeansEmbeddingLookup(index[g][UNPACK(NGramHash(text))[g]], codes[g], codebook[g])
//   result = CONCATENATION(means) * SQRT(the number of tokens)
//
// Its operators do so little that stepping from one to the next would take most of the time.

#include <algorithm>

#include "device/runtime/fusion/passes.h"

namespace textlite {
namespace {

Node* custom_producer(FusionEditor& editor, TensorId id, std::string_view name, size_t inputs) {
  Node* node = editor.producer(id, OpCode::Custom);
  if (!node || node->custom_name != name || node->inputs.size() != inputs || node->outputs.size() != 1)
    return nullptr;
  return std::ranges::count(node->inputs, kNoTensor) == 0 ? node : nullptr;
}

/// The UNPACK whose rows' length this is the root of.
Node* unpack_under_root(FusionEditor& editor, TensorId root) {
  const Node* sqrt = editor.producer(root, OpCode::Sqrt);
  const Node* cast = sqrt && editor.is_float(root) ? editor.producer(sqrt->inputs[0], OpCode::Cast) : nullptr;
  const Node* slice = cast ? editor.producer(cast->inputs[0], OpCode::StridedSlice) : nullptr;
  if (!slice || slice->inputs.size() != 4 || slice->options != Options()) return nullptr;
  const auto holds = [&](int input, int32_t value) {
    return std::ranges::equal(editor.integers_of(slice->inputs[input]), std::span(&value, 1));
  };
  const Node* shape =
      holds(1, 1) && holds(2, 2) && holds(3, 1) ? editor.producer(slice->inputs[0], OpCode::Shape) : nullptr;
  Node* unpack = shape ? editor.producer(shape->inputs[0], OpCode::Unpack) : nullptr;
  return unpack && unpack->options.axis == 1 ? unpack : nullptr;
}

/// Appends a group's index, codes and codebook, if `mean` is looked up by `ids`.
bool add_group_operands(FusionEditor& editor, TensorId mean, TensorId ids, std::vector<TensorId>& operands) {
  const Node* lookup = custom_producer(editor, mean, "KmeansEmbeddingLookup", 3);
  if (!lookup || editor[lookup->inputs[0]].type != DType::Int32) return false;
  TensorId index = kNoTensor;
  if (lookup->inputs[0] != ids) {
    const Node* cast = editor.producer(lookup->inputs[0], OpCode::Cast);
    const Node* gather = cast ? editor.producer(cast->inputs[0], OpCode::Gather) : nullptr;
    if (!gather || gather->input(1) != ids || gather->options != Options()) return false;
    index = gather->inputs[0];
    const Tensor& rows = editor[index];
    if (!rows.is_constant() || rows.type != DType::Int16 || rows.shape.rank() != 1) return false;
  }
  operands.insert(operands.end(), {index, lookup->inputs[1], lookup->inputs[2]});
  return true;
}

bool fuse_ngram_embedding(FusionEditor& editor, Node& product) {
  const Node* join = editor.producer(product.inputs[0], OpCode::Concatenation);
  const Node* unpack =
      join && join->options.axis == 1 ? unpack_under_root(editor, product.inputs[1]) : nullptr;
  const Node* hash = unpack ? custom_producer(editor, unpack->inputs[0], "NGramHash", 1) : nullptr;
  if (!hash || join->inputs.size() != unpack->outputs.size()) return false;
  Node fused = *hash;
  for (size_t group = 0; group < join->inputs.size(); ++group) {
    if (!add_group_operands(editor, join->inputs[group], unpack->outputs[group], fused.inputs)) return false;
  }
  fused.kind = NodeKind::NGramEmbedding;
  fused.outputs = product.outputs;
  product = std::move(fused);
  return true;
}

}  // namespace

int fuse_ngram_embeddings(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Mul, [&](Node& node) {
    return node.options.activation == Activation::None && fuse_ngram_embedding(editor, node);
  });
}

}  // namespace textlite

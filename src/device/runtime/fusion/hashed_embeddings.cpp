// The front of a classifier from `textlite train`. For T character ids, windows of L, and G lengths of
// n-gram:
//
//   own     = Codes[Ids]                                              [T]
//   present = MINIMUM(own, 1)                                         [T, 1]
//   windows = PAD(own)[CUMSUM(MAXIMUM(present, 1)) + (0, 1, ...)]     [T, L]
//   buckets = CUMSUM(windows * Factors)[:, Lasts] mod Sizes * present + Offsets     [T, G]
//   rows    = buckets, or Index[buckets] + RowOffsets
//   result  = SUM(Codebook[Table[rows]]) * RSQRT(MAXIMUM(SUM(present), 1))
//
// Fused, it never holds a vector for each n-gram.

#include <algorithm>
#include <array>

#include "device/runtime/fusion/passes.h"

namespace textlite {
namespace {

/// Walks up from a result. After the first step that does not fit, all steps give `any`.
class HashedEmbeddingMatcher {
 public:
  HashedEmbeddingMatcher(FusionEditor& editor, TensorId any) : editor_(editor), any_(any) {}

  /// The fused node's inputs, or none.
  std::vector<TensorId> match(const Node& product) {
    const TensorId lined_up = with(product.inputs[0], OpCode::Sum, {1}, kFloat);
    const auto [codebook, entries] =
        operands(operands(lined_up, OpCode::Reshape, kFloat)[0], kGather, kFloat);
    const auto [table, rows] = operands(operands(entries, OpCode::Cast)[0], kGather, DType::UInt8);
    std::array<TensorId, 2> buckets = operands(rows, OpCode::Add);
    TensorId index = kNoTensor;
    TensorId row_offsets = kNoTensor;
    if (editor_.producer(buckets[0], OpCode::Cast)) {
      row_offsets = buckets[1];
      const auto looked_up = operands(operands(buckets[0], OpCode::Cast)[0], kGather, DType::Int16);
      index = looked_up[0];
      buckets = operands(looked_up[1], OpCode::Add);
    }
    const auto [remainders, present] = operands(buckets[0], OpCode::Mul);
    const auto [chosen, sizes] = operands(remainders, OpCode::FloorMod);
    const auto [hashes, lasts] = operands(chosen, kGather, DType::Int32, /*axis=*/1);
    const auto [windows, factors] = operands(with(hashes, OpCode::Cumsum, {1}), OpCode::Mul);
    const TensorId own = with(with(present, OpCode::Minimum, {1}), OpCode::Reshape, {-1, 1});
    const auto [codes, ids] = operands(own, kGather);
    match_windows(windows, own, present, static_cast<int32_t>(editor_.integers_of(factors).size()));
    match_scale(product.inputs[1], present);

    const Shape& shape = editor_.shape(lined_up);
    fits_ = fits_ && editor_.shape(ids).rank() == 1 && editor_.shape_is_inferred(lined_up) &&
            shape.rank() == 3 && shape[0] == 1 && shape[1] == editor_.shape(ids)[0];
    if (!fits_) return {};
    return {ids, codes, factors, lasts, sizes, buckets[1], index, row_offsets, table, codebook};
  }

 private:
  static constexpr OpCode kGather = OpCode::Gather;
  static constexpr DType kFloat = DType::Float32;

  void match_windows(TensorId windows, TensorId own, TensorId present, int32_t length) {
    const auto [padded, places] = operands(windows, kGather);
    const auto [starts, steps] = operands(places, OpCode::Add);
    const auto [ones, axis] = operands(starts, OpCode::Cumsum, DType::Int32, 0, /*exclusive=*/true);
    expect(with(padded, OpCode::Pad, {0, length}) == own && with(ones, OpCode::Maximum, {1}) == present);
    expect(holds(axis, {0}) && editor_.shape(steps) == Shape{length});
    for (int32_t next = 0; const int32_t step : editor_.integers_of(steps)) expect(step == next++);
    expect(editor_[steps].is_constant());
  }

  void match_scale(TensorId scale, TensorId present) {
    const auto [count, least] = operands(operands(scale, OpCode::Rsqrt, kFloat)[0], OpCode::Maximum, kFloat);
    expect(editor_.scalar_of(least) == 1.0F);
    expect(operands(with(count, OpCode::Sum, {0}, kFloat), OpCode::Cast, kFloat)[0] == present);
  }

  /// The first two inputs of the operator that gives `id`.
  std::array<TensorId, 2> operands(TensorId id, OpCode code, DType type = DType::Int32, int32_t axis = 0,
                                   bool exclusive = false) {
    const Node* node = editor_.producer(id, code);
    expect(node && editor_[id].type == type && node->options.axis == axis && node->options.batch_dims == 0 &&
           node->options.exclusive == exclusive && !node->options.reverse && !node->options.keep_dims);
    if (!fits_) return {any_, any_};
    return {node->inputs[0], node->input(1) == kNoTensor ? any_ : node->inputs[1]};
  }

  /// The first input, where the second is this constant.
  TensorId with(TensorId id, OpCode code, std::initializer_list<int32_t> values, DType type = DType::Int32) {
    const auto [first, second] = operands(id, code, type);
    expect(holds(second, values));
    return first;
  }

  bool holds(TensorId id, std::initializer_list<int32_t> values) const {
    return std::ranges::equal(editor_.integers_of(id), values);
  }
  void expect(bool condition) { fits_ = fits_ && condition; }

  FusionEditor& editor_;
  TensorId any_;
  bool fits_ = true;
};

}  // namespace

int fuse_hashed_embeddings(FusionEditor& editor) {
  return editor.fuse_each(OpCode::Mul, [&](Node& product) {
    std::vector<TensorId> inputs = HashedEmbeddingMatcher(editor, product.outputs[0]).match(product);
    if (inputs.empty() || product.options.activation != Activation::None) return false;
    product.kind = NodeKind::HashedEmbedding;
    product.inputs = std::move(inputs);
    return true;
  });
}

}  // namespace textlite

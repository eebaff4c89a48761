#pragma once

#include <cmath>
#include <initializer_list>

#include "device/kernels/elementwise.h"
#include "device/runtime/frame.h"

// The kernel factories of this folder, and the checks and arithmetic that they share.

namespace textlite::operators {

/// These throw if the operand is missing.
const Tensor& input_of(const Graph& graph, const Operator& op, size_t index);
const Tensor& output_of(const Graph& graph, const Operator& op, size_t index = 0);
/// For custom operators, whose outputs nobody has counted.
const Tensor& only_output_of(const Graph& graph, const Operator& op);

void require_type(const Tensor& tensor, std::initializer_list<DType> allowed);
void require_same_type(const Tensor& first, const Tensor& second);
[[noreturn]] void refuse_type(const Tensor& tensor);

/// The bytes of one element, for an operator that copies `source` to its outputs. Throws unless they all have
/// one type, of whole bytes.
size_t copied_element_size(const Graph& graph, const Operator& op, const Tensor& source);

/// out = left `code` right, for a row. A comparison gives 0 or 1, and integers wrap. `out` may be an operand
/// that is not broadcast. Throws, even for an empty row, if the operator has no form for the type.
void combine(OpCode code, kernels::Broadcast broadcast, const float* left, const float* right, float* out,
             size_t count);
void combine(OpCode code, kernels::Broadcast broadcast, const int64_t* left, const int64_t* right,
             int64_t* out, size_t count);

inline int64_t wrapping_add(uint64_t left, uint64_t right) { return static_cast<int64_t>(left + right); }
inline int64_t wrapping_sub(uint64_t left, uint64_t right) { return static_cast<int64_t>(left - right); }
inline int64_t wrapping_mul(uint64_t left, uint64_t right) { return static_cast<int64_t>(left * right); }

/// A fused activation, as the range that it clamps to.
struct ClampRange {
  float low = -INFINITY;
  float high = INFINITY;

  bool clamps() const { return std::isfinite(low) || std::isfinite(high); }
};
ClampRange clamp_range_of(Activation activation);

/// Checks the types, quantization and options, and throws where the kernel cannot run them. It expects that
/// `check_operand_counts` accepted the operator. The kernel copies what it needs, so it may outlive both.
using Factory = Kernel(const Graph& graph, const Operator& op);

/// The factory for a builtin operator, or for a custom one by its name. Null if there is none, or if the
/// operator runs on GEMM or changes only a shape: see layers/make_kernel.h.
Factory* find_factory(const Operator& op);

// unary.cpp
Factory make_unary;
// binary.cpp
Factory make_binary, make_comparison, make_add_n, make_select;
// reduce.cpp
Factory make_reduce, make_arg_extreme, make_cumsum;
// normalize.cpp
Factory make_normalization;
// convert.cpp
Factory make_cast, make_quantize, make_dequantize;
// layout.cpp
Factory make_rearrangement, make_pad, make_update_slice;
// join.cpp
Factory make_join, make_split;
// gather.cpp
Factory make_gather, make_gather_nd, make_scatter_nd, make_embedding_lookup;
// generate.cpp
Factory make_shape, make_broadcast_args, make_fill, make_zeros_like, make_range, make_one_hot, make_where;
// sliding.cpp
Factory make_depthwise_convolution, make_pool;
// hashed_embedding.cpp
Factory make_hashed_embedding;
// custom/
Factory make_ngram_hash, make_ngram_embedding, make_kmeans_lookup, make_sentencepiece, make_ragged_to_dense;

}  // namespace textlite::operators

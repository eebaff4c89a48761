#pragma once

#include "device/runtime/operators/factory.h"

// Every KernelFactory of this folder, under the name of its file.

namespace textlite::operators {

using Factory = KernelPtr(const Graph& graph, const Operator& op);

// unary.cpp
Factory make_unary;
// binary.cpp
Factory make_binary, make_comparison, make_add_n, make_select;
// reduce.cpp
Factory make_reduce, make_arg_extreme, make_cumsum;
// normalize.cpp
Factory make_softmax, make_log_softmax, make_l2_normalization;
// convert.cpp
Factory make_cast, make_quantize, make_dequantize;
// layout.cpp
Factory make_transpose, make_slice, make_reverse, make_tile, make_broadcast_to, make_pad, make_update_slice;
// join.cpp
Factory make_join, make_split;
// gather.cpp
Factory make_gather, make_gather_nd, make_embedding_lookup;
// generate.cpp
Factory make_shape, make_broadcast_args, make_fill, make_zeros_like, make_range, make_one_hot, make_where;
// sliding.cpp
Factory make_depthwise_convolution, make_pool;
// custom/
Factory make_ngram_hash, make_ngram_embedding, make_kmeans_lookup, make_sentencepiece, make_ragged_to_dense;

}  // namespace textlite::operators

#pragma once

#include <optional>

#include "device/runtime/draft.h"
#include "device/runtime/schedule.h"

// The passes over a draft, in the order that they run. Those that fuse return how often they did.
namespace textlite {

/// Gives a layer its float16 weights directly, before folding would expand them to twice the size.
void read_float16_weights_in_place(Draft& draft);

/// Runs the operators whose inputs are all constant.
void fold_constants(Draft& draft);

int fuse_ngram_embeddings(Draft& draft);
int fuse_layer_norms(Draft& draft);
int fuse_attention(Draft& draft);
void fuse_relative_terms(Draft& draft);
int fuse_gelu(Draft& draft);
int fuse_residuals(Draft& draft);

/// Reorders the nodes into those before, in and after the encoder. The draft's look-ups end here.
std::optional<PackedEncoder> pack_encoder(Draft& draft);

/// Joins layers that read one input, such as queries, keys and values. It comes last, since packing may have
/// given the queries another input.
int share_linear_inputs(Draft& draft, std::optional<PackedEncoder>& encoder);

}  // namespace textlite

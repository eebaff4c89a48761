#pragma once

#include <optional>

#include "device/runtime/fusion/fusion_editor.h"
#include "device/runtime/plan.h"

// The graph optimization passes, in the order that they run. Those that fuse return how often they did.
namespace textlite {

/// Gives a layer its float16 weights directly, before folding would expand them to twice the size.
void read_float16_weights_in_place(FusionEditor& editor);

/// Constant folding: runs the operators whose inputs are all constant.
void fold_constants(FusionEditor& editor);

int fuse_ngram_embeddings(FusionEditor& editor);
int fuse_hashed_embeddings(FusionEditor& editor);
int fuse_layer_norms(FusionEditor& editor);
int fuse_rms_norms(FusionEditor& editor);
int fuse_attention(FusionEditor& editor);
void fuse_relative_terms(FusionEditor& editor);
/// Tells each attention its masks and its grouped heads, in place of the tensors that spell them out. Returns
/// the number of masks.
int describe_attention(FusionEditor& editor);
int fuse_rope(FusionEditor& editor);
/// These move into the epilogue of the GEMM before them.
int fuse_gelu(FusionEditor& editor);
int fuse_silu(FusionEditor& editor);
int fuse_gates(FusionEditor& editor);
int fuse_residuals(FusionEditor& editor);

/// Reorders the nodes into those before, in and after the encoder. The editor's look-ups end here.
std::optional<PackedEncoder> pack_encoder(FusionEditor& editor);

/// QKV fusion: joins layers that read one input, such as queries, keys and values. It comes last, since
/// packing may have given the queries another input.
int share_linear_inputs(FusionEditor& editor, std::optional<PackedEncoder>& encoder);

}  // namespace textlite

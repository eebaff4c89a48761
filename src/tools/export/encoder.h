#pragma once

#include <functional>

#include "tools/export/layer_builder.h"

namespace textlite::exporter {

/// What the layers know of the input. B is the batch, and T the length.
struct Tokens {
  int32_t batch = 1;
  /// The longest that T can be.
  int32_t max_length = 0;
  bool fixed_length = false;

  TensorId ids = kNoTensor;    // int32 [B, T]
  TensorId types = kNoTensor;  // int32 [B, T], or absent where all are 0
  TensorId real = kNoTensor;   // int32 [B, T]: 1 for a token, 0 for padding
  /// As `real`, less the tokens of a prompt that pooling leaves out.
  TensorId pooled = kNoTensor;
  TensorId positions = kNoTensor;  // int32 [T]: 0, 1, 2...
};

/// Builds the graph of one text model.
struct TextBuilder : LayerBuilder {
  TextBuilder(WeightStore& store, const EncoderSpec& spec) : LayerBuilder(store), encoder(spec) {}

  TensorId word_table() {
    const EmbeddingSpec& spec = encoder.embeddings;
    return weight(spec.words + ".weight", {spec.vocabulary, spec.width});
  }

  /// An int32 [B, T] as a float [B, T, 1], by which token vectors can be multiplied.
  TensorId per_token_factor(TensorId values) {
    return reshape(cast(values, DType::Float32), {shape(values)[0], -1, 1});
  }

  /// int32 [B, T]: 1 for each token other than `id`. Trimming the vocabulary finds the id by its name.
  TensorId tokens_other_than(int32_t id);

  const EncoderSpec& encoder;
  Tokens tokens;
};

/// From token ids to the last hidden states, [B, T, width]. Those of real tokens do not depend on padding.
TensorId build_encoder(TextBuilder& graph);

/// One feed-forward block, with its residual sum and its norm.
TensorId feed_forward_block(LayerBuilder& graph, const FeedForwardSpec& spec, NormSpec norm, TensorId input);

/// Builds one layer's self-attention, up to the output projection, which gives `width` channels.
using Attention = std::function<TensorId(const LayerSpec& layer, TensorId query_key_input,
                                         TensorId value_input, int32_t width)>;

/// Builds what the layers share: masks, position biases and RoPE's tables.
Attention make_attention(TextBuilder& graph);

}  // namespace textlite::exporter

#pragma once

#include <string_view>

#include "tools/checkpoint/config.h"
#include "tools/export/encoder_spec.h"

/// What a file in families/ needs in order to turn a config.json into an EncoderSpec.
namespace textlite::exporter {

struct Family {
  /// As in config.json.
  std::string_view model_type;
  EncoderSpec (*read_spec)(const Config& config) = nullptr;
  /// It was made to generate text, so a checkpoint may call itself a causal language model.
  bool is_decoder = false;
  /// The `position_embedding_type` that a config may state.
  std::string_view position_type = "absolute";
  /// Its checkpoints come with code of their own, which the spec follows.
  bool began_as_remote_code = false;
};

/// The rows of every file in families/.
std::vector<Family> text_families();

/// Nothing if textlite does not know the config's `model_type`.
std::optional<Family> family_of(const Config& config);

/// The values of keys that a config omits.
struct Defaults {
  int32_t vocabulary = 30522;
  int32_t width = 768;
  int32_t layers = 12;
  int32_t heads = 12;
  int32_t inner_width = 3072;
  Nonlinearity activation = Nonlinearity::Gelu;
  int32_t positions = 512;
  int32_t types = 2;
  float epsilon = 1e-12F;
};

/// How a config spells the sizes. As in transformers, BERT's spelling of the first three wins.
struct ConfigKeys {
  std::string_view width = "hidden_size";
  std::string_view layers = "num_hidden_layers";
  std::string_view heads = "num_attention_heads";
  std::string_view inner_width = "intermediate_size";
  std::string_view activation = "hidden_act";
  std::string_view epsilon = "layer_norm_eps";
};

/// BERT's encoder at the config's sizes, with no heads yet.
EncoderSpec bert_encoder(const Config& config, std::string prefix, Defaults defaults = {},
                         ConfigKeys keys = {});

/// Gives the layers the paths "`stem`0", "`stem`1" and so on.
void number_layers(EncoderSpec& spec, std::string_view stem);

/// Sets the embeddings' width. `projection` widens them after their norm, unless they are wide already.
void narrow_embeddings(EncoderSpec& spec, int32_t width, std::string projection);

/// Whether the key is there with the value null, which for a few keys differs from leaving it out.
bool is_null(const Config& config, std::string_view key);
/// A count of layers or of parts of one, which is bounded so that a damaged config fails quickly.
int32_t read_repeats(const Config& config, std::string_view key, int32_t fallback);
/// The size of a convolution along the text, which must be odd.
int32_t read_kernel_size(const Config& config, std::string_view key, int32_t fallback);

/// Reads a name as transformers spells it ("gelu_new"), or a PyTorch class
/// ("torch.nn.modules.activation.Tanh"). Refuses one that is not implemented.
Nonlinearity read_nonlinearity(const Config& config, std::string_view key, Nonlinearity fallback);

/// RoPE's frequencies, from transformers 5's `parameters`, or else an older config's `theta`. Refuses a
/// scaling that is not implemented.
RopeFrequencies read_rope(const std::optional<Config>& parameters, const std::optional<Config>& theta,
                          double usual_theta, int32_t head_size);
/// The same for a model whose layers all turn alike, which it gives them.
void add_rope(const Config& config, std::string_view theta_key, double usual_theta, EncoderSpec& spec);
/// A part of `rope_parameters`, for a family that has one for each kind of layer. If `is_scaled`, an
/// older config's `rope_scaling` is laid over it.
Config rope_of_layers(const Config& config, bool sliding, bool is_scaled);
/// From `layer_types`, if the config has that.
std::optional<bool> is_sliding_layer(const Config& config, size_t index);

namespace step {
inline HeadStep pool(Pooling pooling = Pooling::FirstToken) {
  return {.operation = HeadStep::Operation::Pool, .pooling = pooling};
}
inline HeadStep dense(std::string name, Nonlinearity activation = Nonlinearity::None, bool bias = true) {
  return {HeadStep::Operation::Dense, std::move(name), activation, bias};
}
inline HeadStep norm(std::string name) { return {HeadStep::Operation::Norm, std::move(name)}; }
inline HeadStep decoder(std::string name, std::string other_bias = {}) {
  return {.operation = HeadStep::Operation::Decoder,
          .name = std::move(name),
          .other_bias = std::move(other_bias)};
}
}  // namespace step

/// `steps`, then one more dense layer.
HeadSteps then_dense(HeadSteps steps, std::string name);

// The heads that several families share.
HeadSteps pooler_steps(std::string dense = "pooler.dense", Nonlinearity activation = Nonlinearity::Tanh);
HeadSteps pooler_head(std::string dense = "pooler.dense", Nonlinearity activation = Nonlinearity::Tanh);
HeadSteps two_layer_head(Nonlinearity activation);
HeadSteps bert_language_head(Nonlinearity activation);
HeadSteps generator_head();

/// The defaults of the `summary_` keys.
struct Summary {
  Pooling pooling = Pooling::LastToken;
  bool projects = false;
  Nonlinearity activation = Nonlinearity::None;
};
HeadSteps summary_steps(const Config& config, Summary defaults);

/// The heads that differ between families, and the usual one dense layer each for tagging and answering.
std::vector<HeadSpec> usual_heads(HeadSteps classify, HeadSteps choose, HeadSteps fill_mask);

}  // namespace textlite::exporter

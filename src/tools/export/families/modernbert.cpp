#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

/// Configs give the base under `old_key`, or, from transformers 5, in `rope_parameters`.
float rotary_base(const Config& config, std::string_view layer_type, std::string_view old_key,
                  double fallback) {
  std::optional<Config> base = config.find(old_key);
  const auto by_type = config.find("rope_parameters");
  if (const auto parameters = by_type ? by_type->find(layer_type) : std::nullopt) {
    if (parameters->text("rope_type", "default") != "default") {
      refuse(parameters->at("rope_type"), "textlite does not implement scaled rotary positions");
    }
    if (parameters->has("rope_theta")) base = parameters->at("rope_theta");
  } else if (by_type && by_type->has("rope_type")) {
    refuse(*by_type, "it needs an entry for each type of layer");
  }
  if (base && base->as_number() < 1) refuse(*base, "it must be 1 or more");
  return static_cast<float>(base ? base->as_number() : fallback);
}

bool is_local_layer(const Config& config, size_t index) {
  if (!config.has("layer_types")) return index % config.size("global_attn_every_n_layers", 3) != 0;
  const std::vector<Config> types = config.at("layer_types").items();
  if (index >= types.size()) refuse(config.at("layer_types"), "it needs an entry for each layer");
  const std::string type = types[index].as_text();
  if (type != "sliding_attention" && type != "full_attention")
    refuse(types[index], "use full_attention or sliding_attention");
  return type == "sliding_attention";
}

std::vector<HeadSpec> modernbert_heads(const Config& config) {
  const std::string pooling = config.text("classifier_pooling", "cls");
  if (pooling != "cls" && pooling != "mean") refuse(config.at("classifier_pooling"), "use cls or mean");
  const HeadStep pool = step::pool(pooling == "cls" ? Pooling::FirstToken : Pooling::Mean);
  const HeadStep dense =
      step::dense("head.dense", read_nonlinearity(config, "classifier_activation", Nonlinearity::Gelu),
                  config.flag("classifier_bias", false));
  const HeadStep norm = step::norm("head.norm");
  const HeadStep classifier = step::dense("classifier");
  HeadStep decoder = step::decoder("decoder");
  decoder.bias = config.flag("decoder_bias", true);
  return {{Task::TextClassification, {pool, dense, norm, classifier}},
          {Task::TokenClassification, {dense, norm, classifier}},
          {Task::QuestionAnswering, {dense, norm, classifier}},
          {Task::FillMask, {dense, norm, decoder}},
          {Task::MultipleChoice, {pool, dense, norm, classifier}}};
}

EncoderSpec modernbert_spec(const Config& config) {
  if (config.has("rope_scaling"))
    refuse(config.at("rope_scaling"), "textlite does not implement scaled rotary positions");
  EncoderSpec spec = bert_encoder(
      config, "model",
      {.vocabulary = 50368, .layers = 22, .inner_width = 1152, .positions = 8192, .epsilon = 1e-5F},
      {.activation = "hidden_activation", .epsilon = "norm_eps"});
  spec.norm.first = true;
  spec.norm.shift = config.flag("norm_bias", false);
  spec.final_norm = "final_norm";
  spec.embeddings.words = "embeddings.tok_embeddings";
  spec.embeddings.positions.clear();
  spec.embeddings.type_count = 0;
  spec.embeddings.takes_types = false;
  spec.embeddings.norm = "embeddings.norm";

  number_layers(spec, "layers.");
  for (size_t index = 0; index < spec.layers.size(); ++index) {
    LayerSpec& layer = spec.layers[index];
    if (is_local_layer(config, index)) layer.window = read_index(config, "local_attention", 128) / 2;
    layer.rotary_base = layer.window ? rotary_base(config, "sliding_attention", "local_rope_theta", 10000)
                                     : rotary_base(config, "full_attention", "global_rope_theta", 160000);
    layer.normalizes_attention = index > 0;
  }
  spec.attention.layout = QkvLayout::Stacked;
  spec.attention.query = "*.attn.Wqkv";
  spec.attention.output = "*.attn.Wo";
  spec.attention.norm = "*.attn_norm";
  spec.attention.qkv_bias = spec.attention.output_bias = config.flag("attention_bias", false);
  FeedForwardSpec& feed_forward = spec.feed_forwards[0];
  feed_forward.up = "*.mlp.Wi";
  feed_forward.down = "*.mlp.Wo";
  feed_forward.norm = "*.mlp_norm";
  feed_forward.gated = true;
  feed_forward.bias = config.flag("mlp_bias", false);
  spec.heads = modernbert_heads(config);
  return spec;
}

}  // namespace

std::vector<Family> modernbert_families() { return {{"modernbert", modernbert_spec}}; }

}  // namespace textlite::exporter

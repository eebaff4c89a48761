#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

/// Configs give theta under `old_key`, or, from transformers 5, in `rope_parameters`.
RopeFrequencies read_rope(const Config& config, std::string_view layer_type, std::string_view old_key,
                          double theta) {
  const std::optional<Config> by_type = config.find("rope_parameters");
  if (by_type) refuse_unknown_keys(*by_type, {"full_attention", "sliding_attention"});
  Config rope = by_type && by_type->has(layer_type)
                    ? by_type->at(layer_type)
                    : Config::parse(R"({"rope_type": "default"})", config.place() + ", in \"rope_scaling\"");
  if (config.has("rope_scaling")) rope = rope.updated(config.at("rope_scaling"));

  const std::string type = rope.one_of(rope.has("rope_type") ? "rope_type" : "type", {"default", "linear"});
  refuse_unknown_keys(rope, {"rope_type", "type", "rope_theta", "factor"});
  const auto at_least_one = [](const Config& option) {
    if (option.as_number() < 1 || option.as_number() > 1e30) refuse(option, "it must be from 1 to 1e30");
    return static_cast<float>(option.as_number());
  };
  const std::optional<Config> stated =
      rope.has("rope_theta") ? rope.find("rope_theta") : config.find(old_key);
  return {stated ? at_least_one(*stated) : static_cast<float>(theta),
          type == "linear" ? at_least_one(rope.at("factor")) : 1};
}

bool is_local_layer(const Config& config, size_t index) {
  if (!config.has("layer_types")) return index % config.size("global_attn_every_n_layers", 3) != 0;
  const std::vector<Config> types = config.at("layer_types").items();
  if (index >= types.size()) refuse(config.at("layer_types"), "it needs an entry for each layer");
  return types[index].as_one_of({"full_attention", "sliding_attention"}) == "sliding_attention";
}

std::vector<HeadSpec> modernbert_heads(const Config& config) {
  const std::string pooling = config.one_of("classifier_pooling", {"cls", "mean"});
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
  EncoderSpec spec = bert_encoder(
      config, "model",
      {.vocabulary = 50368, .layers = 22, .inner_width = 1152, .positions = 8192, .epsilon = 1e-5F},
      {.activation = "hidden_activation", .epsilon = "norm_eps"});
  if (config.number("partial_rotary_factor", 1) != 1) {
    refuse(config.at("partial_rotary_factor"), "textlite applies RoPE to whole heads");
  }
  if (config.size("head_dim", spec.attention.head_size) != spec.attention.head_size) {
    refuse(config.at("head_dim"), "it must be the hidden size divided by the number of heads");
  }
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
    if (is_local_layer(config, index)) {
      layer.window = config.index("sliding_window", config.index("local_attention", 128) / 2);
    }
    layer.rope = layer.window ? read_rope(config, "sliding_attention", "local_rope_theta", 10000)
                              : read_rope(config, "full_attention", "global_rope_theta", 160000);
    layer.normalizes_attention = index > 0;
  }
  spec.attention.layout = QkvLayout::Stacked;
  spec.attention.qkv = {"*.attn.Wqkv"};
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

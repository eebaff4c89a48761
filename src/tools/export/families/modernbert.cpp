#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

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
    const bool slides =
        is_sliding_layer(config, index).value_or(index % config.size("global_attn_every_n_layers", 3) != 0);
    if (slides) layer.window = config.index("sliding_window", config.index("local_attention", 128) / 2);
    layer.rope = read_rope(rope_of_layers(config, slides, true),
                           config.find(slides ? "local_rope_theta" : "global_rope_theta"),
                           slides ? 10000 : 160000, spec.attention.head_size);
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
  feed_forward.gating = Gating::FirstHalfOfUp;
  feed_forward.up_bias = feed_forward.down_bias = config.flag("mlp_bias", false);
  spec.heads = modernbert_heads(config);
  return spec;
}

}  // namespace

std::vector<Family> modernbert_families() { return {{"modernbert", modernbert_spec}}; }

}  // namespace textlite::exporter

#include "device/base/error.h"
#include "tools/export/family.h"

// BERT, and the families that have its layers under other names, sizes and heads.
namespace textlite::exporter {
namespace {

EncoderSpec bert_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "bert");
  spec.pooler = pooler_steps();
  spec.heads =
      usual_heads(pooler_head(), pooler_head(), bert_language_head(spec.feed_forwards[0].activation));
  return spec;
}

/// Each step runs all the layers of one group, and neighbouring steps share a group.
std::vector<LayerSpec> shared_layers(const Config& config, size_t steps) {
  const int32_t groups = read_repeats(config, "num_hidden_groups", 1);
  const int32_t group_size = read_repeats(config, "inner_group_num", 1);
  std::vector<LayerSpec> layers;
  for (size_t index = 0; index < steps; ++index) {
    const auto group = static_cast<int>(index / (static_cast<double>(steps) / groups));
    for (int32_t member = 0; member < group_size; ++member) {
      layers.push_back({fmt::format("encoder.albert_layer_groups.{}.albert_layers.{}", group, member)});
    }
  }
  return layers;
}

EncoderSpec albert_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "albert",
                                  {.vocabulary = 30000,
                                   .width = 4096,
                                   .heads = 64,
                                   .inner_width = 16384,
                                   .activation = Nonlinearity::GeluTanh});
  spec.embeddings.width = config.size("embedding_size", 128);
  spec.embeddings.projection = "encoder.embedding_hidden_mapping_in";

  spec.layers = shared_layers(config, spec.layers.size());
  spec.attention.qkv = {"*.attention.query", "*.attention.key", "*.attention.value"};
  spec.attention.output = "*.attention.dense";
  spec.attention.norm = "*.attention.LayerNorm";
  FeedForwardSpec& feed_forward = spec.feed_forwards[0];
  feed_forward.up = "*.ffn";
  feed_forward.down = "*.ffn_output";
  feed_forward.norm = "*.full_layer_layer_norm";

  spec.pooler = pooler_steps("pooler");
  spec.spare_modules.emplace_back("sop_classifier");
  spec.heads = usual_heads(
      pooler_head("pooler"), pooler_head("pooler"),
      {step::dense("predictions.dense", feed_forward.activation), step::norm("predictions.LayerNorm"),
       step::decoder("predictions.decoder", "predictions.bias")});
  return spec;
}

EncoderSpec distilbert_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "distilbert", {.layers = 6},
                                  {.width = "dim",
                                   .layers = "n_layers",
                                   .heads = "n_heads",
                                   .inner_width = "hidden_dim",
                                   .activation = "activation"});
  spec.norm.epsilon = 1e-12F;
  spec.embeddings.type_count = 0;
  spec.embeddings.takes_types = false;

  number_layers(spec, "transformer.layer.");
  spec.attention.qkv = {"*.attention.q_lin", "*.attention.k_lin", "*.attention.v_lin"};
  spec.attention.output = "*.attention.out_lin";
  spec.attention.norm = "*.sa_layer_norm";
  FeedForwardSpec& feed_forward = spec.feed_forwards[0];
  feed_forward.up = "*.ffn.lin1";
  feed_forward.down = "*.ffn.lin2";
  feed_forward.norm = "*.output_layer_norm";

  const HeadSteps classify = pooler_head("pre_classifier", Nonlinearity::Relu);
  spec.heads = usual_heads(classify, classify,
                           {step::dense("vocab_transform", feed_forward.activation),
                            step::norm("vocab_layer_norm"), step::decoder("vocab_projector")});
  return spec;
}

EncoderSpec electra_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "electra", {.width = 256, .heads = 4, .inner_width = 1024});
  narrow_embeddings(spec, config.size("embedding_size", 128), "embeddings_project");
  spec.spare_modules.emplace_back("embeddings_project");
  const HeadSteps summary = summary_steps(
      config, {.pooling = Pooling::FirstToken, .projects = true, .activation = Nonlinearity::Gelu});
  spec.heads =
      usual_heads(two_layer_head(Nonlinearity::Gelu), then_dense(summary, "classifier"), generator_head());
  return spec;
}

EncoderSpec roberta_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "roberta", {.vocabulary = 50265});
  spec.embeddings.positions_skip_token = config.index("pad_token_id", 1);
  spec.embeddings.takes_types = false;
  spec.pooler = pooler_steps();
  spec.heads =
      usual_heads(two_layer_head(Nonlinearity::Tanh), pooler_head(),
                  {step::dense("lm_head.dense", Nonlinearity::Gelu), step::norm("lm_head.layer_norm"),
                   step::decoder("lm_head.decoder", "lm_head.bias")});
  return spec;
}

EncoderSpec mpnet_spec(const Config& config) {
  EncoderSpec spec = roberta_spec(config);
  spec.prefix = "mpnet";
  spec.embeddings.positions_skip_token = 1;
  spec.embeddings.type_count = 0;
  spec.attention.qkv = {"*.attention.attn.q", "*.attention.attn.k", "*.attention.attn.v"};
  spec.attention.output = "*.attention.attn.o";
  spec.attention.norm = "*.attention.LayerNorm";
  spec.attention.distance_bias = "encoder.relative_attention_bias";
  return spec;
}

}  // namespace

std::vector<Family> bert_families() {
  return {{"bert", bert_spec},           {"albert", albert_spec},   {"distilbert", distilbert_spec},
          {"electra", electra_spec},     {"roberta", roberta_spec}, {"camembert", roberta_spec},
          {"xlm-roberta", roberta_spec}, {"mpnet", mpnet_spec}};
}

}  // namespace textlite::exporter

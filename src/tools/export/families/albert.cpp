#include "device/base/error.h"
#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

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
  spec.attention.query = "*.attention.query";
  spec.attention.key = "*.attention.key";
  spec.attention.value = "*.attention.value";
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

}  // namespace

std::vector<Family> albert_families() { return {{"albert", albert_spec}}; }

}  // namespace textlite::exporter

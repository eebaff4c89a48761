#include "device/base/error.h"
#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

EncoderSpec mobilebert_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(
      config, "mobilebert",
      {.width = 512, .layers = 24, .heads = 4, .inner_width = 512, .activation = Nonlinearity::Relu});
  spec.norm.standardizes = config.one_of("normalization_type", {"no_norm", "layer_norm"}) == "layer_norm";

  EmbeddingSpec& embeddings = spec.embeddings;
  embeddings.width = config.size("embedding_size", 128);
  embeddings.trigrams = config.flag("trigram_input", true);
  if (embeddings.trigrams || embeddings.width != spec.width)
    embeddings.projection = "embeddings.embedding_transformation";
  embeddings.projection_stage = EmbeddingSpec::ProjectionStage::Words;

  if (config.flag("use_bottleneck", true)) {
    spec.bottleneck = {
        .width = config.size("intra_bottleneck_size", 128),
        .input = "*.bottleneck.input",
        .attention = config.flag("key_query_shared_bottleneck", true) ? "*.bottleneck.attention" : "",
        .narrow_attention = config.flag("use_bottleneck_attention", false),
        .output = "*.output.bottleneck"};
    spec.attention.head_size = spec.bottleneck->width / spec.attention.heads;
  }

  // transformers makes these whether or not the config has a use for them.
  spec.spare_modules.emplace_back("embeddings.embedding_transformation");
  for (const LayerSpec& layer : spec.layers)
    spec.spare_modules.push_back(layer.path + ".bottleneck.attention");

  const FeedForwardSpec last = spec.feed_forwards[0];
  spec.feed_forwards.assign(read_repeats(config, "num_feedforward_networks", 4), last);
  for (size_t index = 0; index + 1 < spec.feed_forwards.size(); ++index) {
    spec.feed_forwards[index].up = fmt::format("*.ffn.{}.intermediate.dense", index);
    spec.feed_forwards[index].down = fmt::format("*.ffn.{}.output.dense", index);
    spec.feed_forwards[index].norm = fmt::format("*.ffn.{}.output.LayerNorm", index);
  }
  embeddings.epsilon = spec.feed_forwards.back().epsilon = 1e-5F;  // these two ignore the config

  spec.pooler = config.flag("classifier_activation", true) ? pooler_steps() : HeadSteps{step::pool()};
  const HeadSteps classify = then_dense(spec.pooler, "classifier");
  HeadSteps fill_mask = bert_language_head(last.activation);
  fill_mask.back().wide_part = "cls.predictions.dense";
  spec.heads = usual_heads(classify, classify, fill_mask);
  return spec;
}

}  // namespace

std::vector<Family> mobilebert_families() { return {{"mobilebert", mobilebert_spec}}; }

}  // namespace textlite::exporter

#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

EncoderSpec roformer_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "roformer", {.vocabulary = 50000, .positions = 1536});
  narrow_embeddings(spec, config.size("embedding_size", spec.width), "embeddings_project");
  spec.embeddings.positions.clear();
  spec.attention.rope = {.adjacent_pairs = true,
                         .rotates_values = config.flag("rotary_value", false),
                         .table = "encoder.embed_positions"};
  for (LayerSpec& layer : spec.layers) layer.rope = RopeFrequencies{};

  const Nonlinearity activation = spec.feed_forwards[0].activation;
  spec.heads = usual_heads(two_layer_head(activation), then_dense(summary_steps(config, {}), "classifier"),
                           bert_language_head(activation));
  return spec;
}

}  // namespace

std::vector<Family> roformer_families() { return {{"roformer", roformer_spec}}; }

}  // namespace textlite::exporter

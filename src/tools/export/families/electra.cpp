#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

EncoderSpec electra_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "electra", {.width = 256, .heads = 4, .inner_width = 1024});
  narrow_embeddings(spec, config.size("embedding_size", 128), "embeddings_project");
  spec.spare_modules.emplace_back("embeddings_project");
  const HeadSteps summary =
      summary_steps(config, {.type = "first", .projects = true, .activation = Nonlinearity::Gelu});
  spec.heads =
      usual_heads(two_layer_head(Nonlinearity::Gelu), then_dense(summary, "classifier"), generator_head());
  return spec;
}

}  // namespace

std::vector<Family> electra_families() { return {{"electra", electra_spec}}; }

}  // namespace textlite::exporter

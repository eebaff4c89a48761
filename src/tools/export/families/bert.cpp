#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

EncoderSpec bert_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "bert");
  spec.pooler = pooler_steps();
  spec.heads =
      usual_heads(pooler_head(), pooler_head(), bert_language_head(spec.feed_forwards[0].activation));
  return spec;
}

}  // namespace

std::vector<Family> bert_families() { return {{"bert", bert_spec}}; }

}  // namespace textlite::exporter

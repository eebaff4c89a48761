#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

EncoderSpec roberta_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "roberta", {.vocabulary = 50265});
  spec.embeddings.positions_skip_token = read_index(config, "pad_token_id", 1);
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
  spec.attention.query = "*.attention.attn.q";
  spec.attention.key = "*.attention.attn.k";
  spec.attention.value = "*.attention.attn.v";
  spec.attention.output = "*.attention.attn.o";
  spec.attention.norm = "*.attention.LayerNorm";
  spec.attention.distance_bias = "encoder.relative_attention_bias";
  return spec;
}

}  // namespace

std::vector<Family> roberta_families() {
  return {{"roberta", roberta_spec},
          {"camembert", roberta_spec},
          {"xlm-roberta", roberta_spec},
          {"mpnet", mpnet_spec}};
}

}  // namespace textlite::exporter

#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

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
  spec.attention.query = "*.attention.q_lin";
  spec.attention.key = "*.attention.k_lin";
  spec.attention.value = "*.attention.v_lin";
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

}  // namespace

std::vector<Family> distilbert_families() { return {{"distilbert", distilbert_spec}}; }

}  // namespace textlite::exporter

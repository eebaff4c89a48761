#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

void refuse_beam_search(const Config& config) {
  for (const Config& name : config.items("architectures")) {
    if (name.as_text().ends_with("ForQuestionAnswering") && !name.as_text().starts_with("AutoModel")) {
      refuse(name,
             "textlite does not implement that beam-search head; fine-tune the ForQuestionAnsweringSimple "
             "class");
    }
  }
}

EncoderSpec xlm_spec(const Config& config) {
  refuse_beam_search(config);
  refuse_if_true(config, "causal", "that makes the model a decoder, and textlite exports encoders");
  refuse_if_true(config, "asm", "textlite does not implement the adaptive softmax");
  if (!config.flag("is_encoder", true)) refuse(config.at("is_encoder"), "textlite exports encoders");
  EncoderSpec spec = bert_encoder(config, "transformer",
                                  {.vocabulary = config.size("n_words", 30145), .width = 2048, .heads = 16},
                                  {.width = "emb_dim", .layers = "n_layers", .heads = "n_heads"});
  spec.embeddings.words = spec.embeddings.types = "embeddings";
  spec.embeddings.type_count = 2;
  spec.embeddings.positions = "position_embeddings";
  spec.embeddings.norm = "layer_norm_emb";

  number_layers(spec, "");
  spec.attention.qkv = {"attentions.*.q_lin", "attentions.*.k_lin", "attentions.*.v_lin"};
  spec.attention.output = "attentions.*.out_lin";
  spec.attention.norm = "layer_norm1.*";
  spec.feed_forwards = {
      {.up = "ffns.*.lin1",
       .down = "ffns.*.lin2",
       .norm = "layer_norm2.*",
       .width = 4 * spec.width,
       .activation = config.flag("gelu_activation", true) ? Nonlinearity::Gelu : Nonlinearity::Relu}};

  spec.spare_modules.emplace_back("lang_embeddings");  // read only by callers that pass `langs`
  const HeadSteps summary = summary_steps(config, {.pooling = Pooling::FirstToken, .projects = true});
  spec.heads = usual_heads(summary, then_dense(summary, "logits_proj"), {step::decoder("pred_layer.proj")});
  return spec;
}

EncoderSpec flaubert_spec(const Config& config) {
  EncoderSpec spec = xlm_spec(config);
  spec.norm.first = config.flag("pre_norm", false);
  return spec;
}

}  // namespace

std::vector<Family> xlm_families() { return {{"xlm", xlm_spec}, {"flaubert", flaubert_spec}}; }

}  // namespace textlite::exporter

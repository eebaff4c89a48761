// BERTs with RoPE and a gated feed-forward layer: nomic-bert and gte.
#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

std::vector<HeadSpec> rotary_bert_heads() {
  return {{Task::TextClassification, pooler_head()},
          {Task::TokenClassification, {step::dense("classifier")}}};
}

/// Its own code reads GPT-2's keys and transformers reads BERT's. A config may have either set, or both.
EncoderSpec nomic_bert_spec(const Config& config) {
  for (const char* key : {"prenorm", "causal", "parallel_block", "rotary_emb_interleaved", "use_rms_norm",
                          "scale_attn_by_inverse_layer_idx"}) {
    refuse_if_true(config, key, "textlite does not implement this variant of nomic-bert");
  }
  if (const auto decay = config.find("rotary_emb_scale_base"))
    refuse(*decay, "textlite does not implement xPos");
  if (config.number("rotary_emb_fraction", 1) != 1)
    refuse(config.at("rotary_emb_fraction"), "textlite applies RoPE to whole heads");
  const auto either = [&](std::string_view usual, std::string_view own) {
    return config.has(usual) ? usual : own;
  };
  EncoderSpec spec = bert_encoder(config, "nomic_bert",
                                  {.vocabulary = 30528, .activation = Nonlinearity::Silu, .positions = 2048},
                                  {"n_embd", "n_layer", "n_head", either("intermediate_size", "n_inner"),
                                   "hidden_act", either("layer_norm_eps", "layer_norm_epsilon")});
  // Past this length its own code stretches RoPE by the length of the whole batch.
  spec.embeddings.position_count = config.size("max_trained_positions", spec.embeddings.position_count);
  spec.embeddings.positions.clear();
  spec.embeddings.norm = "emb_ln";
  number_layers(spec, "encoder.layers.");

  AttentionSpec& attention = spec.attention;
  attention.head_size = config.size("head_dim", attention.head_size);
  attention.layout = QkvLayout::Stacked;
  attention.qkv = {"*.attn.Wqkv"};
  attention.output = "*.attn.out_proj";
  attention.norm = "*.norm1";
  attention.qkv_bias = attention.output_bias = config.flag("qkv_proj_bias", false);
  add_rope(config, either("rope_theta", "rotary_emb_base"), 1000, spec);

  FeedForwardSpec& feed_forward = spec.feed_forwards[0];
  if (config.one_of("activation_function", {"swiglu", "geglu"}) == "geglu" && !config.has("hidden_act"))
    feed_forward.activation = Nonlinearity::Gelu;
  feed_forward.gating = Gating::Separate;
  feed_forward.gate = "*.mlp.fc12";
  feed_forward.up = "*.mlp.fc11";
  feed_forward.down = "*.mlp.fc2";
  feed_forward.norm = "*.norm2";
  feed_forward.up_bias = config.flag("mlp_fc1_bias", false);
  feed_forward.down_bias = config.flag("mlp_fc2_bias", false);

  spec.heads = rotary_bert_heads();
  spec.pooler = pooler_steps();
  spec.spare_modules = {"cls"};
  return spec;
}

EncoderSpec gte_spec(const Config& config) {
  for (const char* key : {"logn_attention_scale", "logn_attention_clip1"})
    refuse_if_true(config, key, "textlite does not scale attention by the length");
  config.one_of("layer_norm_type", {"layer_norm"});
  const bool is_original = config.text("model_type") == "new";
  EncoderSpec spec = bert_encoder(config, "gte", {.vocabulary = 250048, .positions = 8192, .types = 1});
  spec.other_prefix = "new";
  spec.embeddings.positions.clear();
  spec.embeddings.takes_types = spec.embeddings.type_count > 1;

  AttentionSpec& attention = spec.attention;
  if (config.flag("pack_qkv", true)) {
    attention.layout = QkvLayout::Stacked;
    attention.qkv = {"*.attention.qkv_proj"};
  } else {
    attention.qkv = {"*.attention.q_proj", "*.attention.k_proj", "*.attention.v_proj"};
  }
  attention.output = "*.attention.o_proj";
  attention.norm = "*.attn_ln";
  add_rope(config, "rope_theta", is_original ? 10000 : 160000, spec);

  FeedForwardSpec& feed_forward = spec.feed_forwards[0];
  feed_forward.gating = Gating::SecondHalfOfUp;
  feed_forward.up = "*.mlp.up_gate_proj";
  feed_forward.down = "*.mlp.down_proj";
  feed_forward.norm = "*.mlp_ln";
  feed_forward.up_bias = false;

  spec.heads = rotary_bert_heads();
  spec.pooler = pooler_steps();
  spec.spare_modules = {"lm_head"};
  return spec;
}

}  // namespace

std::vector<Family> rotary_bert_families() {
  return {{"nomic_bert", nomic_bert_spec, false, "rope", true},
          {"gte", gte_spec, false, "rope", true},
          {"new", gte_spec, false, "rope", true}};
}

}  // namespace textlite::exporter

// Decoder-style models: Llama, and Qwen3 and Gemma 3, which add to it.
#include <cmath>

#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

/// Without RoPE and windows, in which the families differ. `head_size` is 0 where the width decides it.
EncoderSpec llama_layers(const Config& config, const Defaults& defaults, int32_t key_heads, int32_t head_size,
                         std::string_view activation_key = "hidden_act") {
  EncoderSpec spec =
      bert_encoder(config, "model", defaults, {.activation = activation_key, .epsilon = "rms_norm_eps"});
  spec.norm = {.epsilon = spec.norm.epsilon, .shift = false, .first = true, .centres = false};
  spec.final_norm = "norm";
  spec.spare_modules = {"lm_head"};
  spec.embeddings.words = "embed_tokens";
  spec.embeddings.positions.clear();
  spec.embeddings.norm.clear();
  spec.embeddings.type_count = 0;
  spec.embeddings.takes_types = false;
  number_layers(spec, "layers.");

  AttentionSpec& attention = spec.attention;
  attention.head_size = config.size("head_dim", head_size > 0 ? head_size : attention.head_size);
  key_heads = config.size("num_key_value_heads", key_heads > 0 ? key_heads : attention.heads);
  if (attention.heads % key_heads != 0 || attention.heads / key_heads > 128)
    refuse(config.find("num_key_value_heads").value_or(config),
           "its key heads must divide the attention heads");
  attention.group = attention.heads / key_heads;
  attention.causal = config.flag("is_causal", true);
  attention.qkv = {"*.self_attn.q_proj", "*.self_attn.k_proj", "*.self_attn.v_proj"};
  attention.output = "*.self_attn.o_proj";
  attention.norm = "*.input_layernorm";
  attention.qkv_bias = attention.output_bias = config.flag("attention_bias", false);

  FeedForwardSpec& feed_forward = spec.feed_forwards[0];
  feed_forward.gating = Gating::Separate;
  feed_forward.gate = "*.mlp.gate_proj";
  feed_forward.up = "*.mlp.up_proj";
  feed_forward.down = "*.mlp.down_proj";
  feed_forward.norm = "*.post_attention_layernorm";
  feed_forward.up_bias = feed_forward.down_bias = false;

  HeadStep last = step::pool(Pooling::LastToken);
  const int64_t pad_id = config.integer("pad_token_id", config.text("model_type") == "gemma3_text" ? 0 : -1);
  if (pad_id >= 0 && pad_id < spec.embeddings.vocabulary) last.skipped_token = static_cast<int32_t>(pad_id);
  spec.heads = {{Task::TextClassification, {last, step::dense("score", Nonlinearity::None, false)}},
                {Task::TokenClassification,
                 {step::dense("score", Nonlinearity::None, config.flag("token_classification_bias", true))}}};
  return spec;
}

constexpr Defaults kLlamaDefaults{32000, 4096, 32, 32, 11008, Nonlinearity::Silu, 2048, 0, 1e-6F};
constexpr Defaults kQwen3Defaults{151936, 4096, 32, 32, 22016, Nonlinearity::Silu, 32768, 0, 1e-6F};
constexpr Defaults kGemma3Defaults{262208, 2304, 26, 8, 9216, Nonlinearity::GeluTanh, 131072, 0, 1e-6F};

EncoderSpec llama_spec(const Config& config) {
  refuse_if_true(config, "use_bidirectional_attention", "only custom code reads that key of a Llama");
  refuse_if_true(config, "rope_interleaved", "transformers does not implement it");
  EncoderSpec spec = llama_layers(config, kLlamaDefaults, 0, 0);
  spec.feed_forwards[0].up_bias = spec.feed_forwards[0].down_bias = config.flag("mlp_bias", false);
  add_rope(config, "rope_theta", 10000, spec);
  return spec;
}

EncoderSpec qwen3_spec(const Config& config) {
  refuse_if_true(config, "use_bidirectional_attention", "only custom code reads that key of a Qwen3");
  EncoderSpec spec = llama_layers(config, kQwen3Defaults, 32, 128);
  spec.attention.head_norms = {"*.self_attn.q_norm", "*.self_attn.k_norm"};
  add_rope(config, "rope_theta", 10000, spec);
  const bool has_window = config.flag("use_sliding_window", false) && !is_null(config, "sliding_window");
  const auto first_sliding = static_cast<size_t>(config.index("max_window_layers", 28));
  for (size_t index = 0; index < spec.layers.size(); ++index) {
    if (!is_sliding_layer(config, index).value_or(has_window && index >= first_sliding)) continue;
    if (!has_window) refuse(config.at("layer_types"), "a sliding layer needs \"use_sliding_window\"");
    spec.layers[index].window = config.size("sliding_window", 4096) - (spec.attention.causal ? 1 : 0);
  }
  return spec;
}

EncoderSpec gemma3_spec(const Config& config) {
  EncoderSpec spec = llama_layers(config, kGemma3Defaults, 4, 256, "hidden_activation");
  spec.heads.pop_back();
  spec.norm.adds_one = true;
  spec.embeddings.word_scale = static_cast<float>(std::sqrt(spec.width));
  AttentionSpec& attention = spec.attention;
  attention.head_norms = {"*.self_attn.q_norm", "*.self_attn.k_norm"};
  attention.update_norm = "*.post_attention_layernorm";
  attention.score_divisor = static_cast<float>(config.size("query_pre_attn_scalar", 256));
  spec.feed_forwards[0].norm = "*.pre_feedforward_layernorm";
  spec.feed_forwards[0].update_norm = "*.post_feedforward_layernorm";

  const bool looks_both_ways = config.flag("use_bidirectional_attention", false);
  const int32_t window = config.size("sliding_window", 4096);
  attention.causal &= !looks_both_ways;
  for (size_t index = 0; index < spec.layers.size(); ++index) {
    LayerSpec& layer = spec.layers[index];
    const bool slides =
        is_sliding_layer(config, index).value_or((index + 1) % config.size("sliding_window_pattern", 6) != 0);
    if (slides) layer.window = looks_both_ways ? window / 2 : window - (attention.causal ? 1 : 0);
    layer.rope = read_rope(rope_of_layers(config, slides, !slides),
                           config.find(slides ? "rope_local_base_freq" : "rope_theta"), slides ? 1e4 : 1e6,
                           attention.head_size);
  }
  return spec;
}

}  // namespace

std::vector<Family> llama_families() {
  return {{"llama", llama_spec, true}, {"qwen3", qwen3_spec, true}, {"gemma3_text", gemma3_spec, true}};
}

}  // namespace textlite::exporter

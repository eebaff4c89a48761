#include <utility>

#include "device/base/utf8.h"
#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

/// Whether an option, which is a list or a string such as "p2c|c2p", holds `word`.
bool lists_word(const Config& config, std::string_view key, std::string_view word) {
  return config.has(key) && utf8::fold_case(config.at(key).to_json()).find(word) != std::string::npos;
}

int32_t positive_or(const Config& config, std::string_view key, int32_t fallback) {
  return config.integer(key, -1) > 0 ? config.size(key) : fallback;
}

/// The names of the layers that project the table of relative positions.
struct PositionLayers {
  std::string keys;
  std::string queries;
};

EncoderSpec any_deberta(const Config& config, Defaults defaults, const PositionLayers& position_layers) {
  defaults.types = 0;
  defaults.epsilon = 1e-7F;
  EncoderSpec spec = bert_encoder(config, "deberta", defaults);
  narrow_embeddings(spec, config.size("embedding_size", spec.width), "embeddings.embed_proj");
  spec.embeddings.projection_stage = EmbeddingSpec::ProjectionStage::BeforeNorm;
  spec.embeddings.projection_bias = false;
  spec.embeddings.takes_types = spec.embeddings.type_count > 0;
  if (!config.flag("position_biased_input", true)) spec.embeddings.positions.clear();

  if (lists_word(config, "pos_att_type", "p2p"))
    refuse(config.at("pos_att_type"), "textlite implements c2p and p2c");
  const bool content_to_position = lists_word(config, "pos_att_type", "c2p");
  const bool position_to_content = lists_word(config, "pos_att_type", "p2c");
  spec.attention.score_terms = 1 + content_to_position + position_to_content;
  if (config.flag("relative_attention", false)) {
    spec.attention.disentangled = {
        .table = "encoder.rel_embeddings",
        .span = positive_or(config, "max_relative_positions", spec.embeddings.position_count),
        .position_keys = content_to_position ? position_layers.keys : "",
        .position_queries = position_to_content ? position_layers.queries : ""};
  }

  const Nonlinearity activation = spec.feed_forwards[0].activation;
  const HeadSteps classify =
      pooler_head("pooler.dense", read_nonlinearity(config, "pooler_hidden_act", Nonlinearity::Gelu));
  spec.heads = usual_heads(classify, classify, bert_language_head(activation));
  const HeadSteps newer_language_head = {step::dense("lm_predictions.lm_head.dense", activation),
                                         step::norm("lm_predictions.lm_head.LayerNorm"),
                                         step::decoder(spec.embeddings.words, "lm_predictions.lm_head.bias")};
  spec.heads.insert(config.flag("legacy", true) ? spec.heads.end() : spec.heads.begin(),
                    {Task::FillMask, newer_language_head});
  spec.spare_modules.insert(
      spec.spare_modules.end(),
      {"lm_predictions", "mask_predictions", "encoder.LayerNorm", "embeddings.word_embeddings._weight"});
  return spec;
}

EncoderSpec deberta_v1_spec(const Config& config) {
  refuse_if_true(config, "talking_head", "textlite does not implement talking heads");
  EncoderSpec spec = any_deberta(config, {.vocabulary = 50265},
                                 {"*.attention.self.pos_proj", "*.attention.self.pos_q_proj"});
  AttentionSpec& attention = spec.attention;
  attention.layout = QkvLayout::InterleavedByHead;
  attention.qkv = {"*.attention.self.in_proj"};
  attention.qkv_bias = false;
  attention.qkv_bias_names = {"*.attention.self.q_bias", "", "*.attention.self.v_bias"};
  if (attention.disentangled) attention.disentangled->position_keys_bias = false;
  std::erase_if(spec.heads, [](const HeadSpec& head) { return head.task == Task::MultipleChoice; });
  return spec;
}

EncoderSpec deberta_v2_spec(const Config& config) {
  const PositionLayers content{"*.attention.self.key_proj", "*.attention.self.query_proj"};
  const PositionLayers own{"*.attention.self.pos_key_proj", "*.attention.self.pos_query_proj"};
  EncoderSpec spec = any_deberta(
      config, {.vocabulary = 128100, .width = 1536, .layers = 24, .heads = 24, .inner_width = 6144},
      config.flag("share_att_key", false) ? content : own);
  AttentionSpec& attention = spec.attention;
  attention.head_size = config.size("attention_head_size", attention.head_size);
  attention.qkv = {content.queries, content.keys, "*.attention.self.value_proj"};
  if (attention.disentangled) {
    DisentangledSpec& relative = *attention.disentangled;
    if (lists_word(config, "norm_rel_ebd", "layer_norm")) relative.table_norm = "encoder.LayerNorm";
    if (const int32_t buckets = positive_or(config, "position_buckets", 0)) {
      relative.farthest = std::exchange(relative.span, buckets);
    }
  }
  if (positive_or(config, "conv_kernel_size", 0) > 0) {
    spec.embedding_convolution = {.size = read_kernel_size(config, "conv_kernel_size", 3),
                                  .groups = read_repeats(config, "conv_groups", 1),
                                  .activation = read_nonlinearity(config, "conv_act", Nonlinearity::Tanh),
                                  .convolution = "encoder.conv.conv",
                                  .norm = "encoder.conv.LayerNorm"};
  }
  return spec;
}

}  // namespace

std::vector<Family> deberta_families() {
  return {{"deberta", deberta_v1_spec}, {"deberta-v2", deberta_v2_spec}};
}

}  // namespace textlite::exporter

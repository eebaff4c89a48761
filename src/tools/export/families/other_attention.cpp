#include <algorithm>
#include <cmath>

#include "tools/export/family.h"

// The families that are BERT with another kind of attention.
namespace textlite::exporter {
namespace {

EncoderSpec big_bird_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(
      config, "bert", {.vocabulary = 50358, .activation = Nonlinearity::GeluTanh, .positions = 4096});
  spec.embeddings.takes_types = false;
  if (config.flag("rescale_embeddings", false))
    spec.embeddings.word_scale = std::sqrt(static_cast<float>(spec.width));
  spec.attention.qkv_bias = config.flag("use_bias", true);

  if (config.one_of("attention_type", {"block_sparse", "original_full"}) == "block_sparse") {
    // Outside training, every "random" block is the first one.
    const int32_t block_size = config.size("block_size", 64);
    const int32_t random_blocks = config.index("num_random_blocks", 3);
    spec.attention.sparsity = {block_size, random_blocks, int64_t{5 + 2 * random_blocks} * block_size};
  }

  const Nonlinearity activation = spec.feed_forwards[0].activation;
  spec.pooler = pooler_steps("pooler");
  spec.heads = usual_heads(two_layer_head(activation), pooler_head("pooler"), bert_language_head(activation));
  for (HeadSpec& head : spec.heads) {
    if (head.task != Task::QuestionAnswering) continue;
    head.steps = then_dense({{.operation = HeadStep::Operation::FeedForward, .name = "qa_classifier"}},
                            "qa_classifier.qa_outputs");
    head.question_end_token = config.index("sep_token_id", 66);
  }
  return spec;
}

EncoderSpec convbert_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(config, "convbert");
  narrow_embeddings(spec, config.size("embedding_size", 768), "embeddings_project");

  // The heads fill one half of the width, and the convolution the other.
  spec.attention.heads = std::max(1, spec.attention.heads / config.size("head_ratio", 2));
  spec.attention.head_size = spec.width / spec.attention.heads / 2;
  spec.attention.span_convolution = {.size = read_kernel_size(config, "conv_kernel_size", 9),
                                     .keys = "*.attention.self.key_conv_attn_layer",
                                     .taps = "*.attention.self.conv_kernel_layer",
                                     .values = "*.attention.self.conv_out_layer"};
  spec.feed_forwards[0].groups = read_repeats(config, "num_groups", 1);

  spec.heads = usual_heads(two_layer_head(spec.feed_forwards[0].activation),
                           then_dense(summary_steps(config, {}), "classifier"), generator_head());
  return spec;
}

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

std::vector<Family> other_attention_families() {
  return {{"big_bird", big_bird_spec}, {"convbert", convbert_spec}, {"roformer", roformer_spec}};
}

}  // namespace textlite::exporter

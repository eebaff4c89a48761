#include <cmath>

#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

EncoderSpec big_bird_spec(const Config& config) {
  EncoderSpec spec = bert_encoder(
      config, "bert", {.vocabulary = 50358, .activation = Nonlinearity::GeluTanh, .positions = 4096});
  spec.embeddings.takes_types = false;
  if (config.flag("rescale_embeddings", false))
    spec.embeddings.word_scale = std::sqrt(static_cast<float>(spec.width));
  spec.attention.qkv_bias = config.flag("use_bias", true);

  const std::string attention = config.text("attention_type", "block_sparse");
  if (attention == "block_sparse") {
    // Outside training, every "random" block is the first one.
    const int32_t block_size = config.size("block_size", 64);
    const int32_t random_blocks = read_index(config, "num_random_blocks", 3);
    spec.attention.sparsity = {block_size, random_blocks, int64_t{5 + 2 * random_blocks} * block_size};
  } else if (attention != "original_full") {
    refuse(config.at("attention_type"), "use block_sparse or original_full");
  }

  const Nonlinearity activation = spec.feed_forwards[0].activation;
  spec.pooler = pooler_steps("pooler");
  spec.heads = usual_heads(two_layer_head(activation), pooler_head("pooler"), bert_language_head(activation));
  for (HeadSpec& head : spec.heads) {
    if (head.task != Task::QuestionAnswering) continue;
    head.steps = then_dense({{.operation = HeadStep::Operation::FeedForward, .name = "qa_classifier"}},
                            "qa_classifier.qa_outputs");
    head.question_end_token = read_index(config, "sep_token_id", 66);
  }
  return spec;
}

}  // namespace

std::vector<Family> big_bird_families() { return {{"big_bird", big_bird_spec}}; }

}  // namespace textlite::exporter

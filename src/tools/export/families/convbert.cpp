#include <algorithm>

#include "tools/export/family.h"

namespace textlite::exporter {
namespace {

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

}  // namespace

std::vector<Family> convbert_families() { return {{"convbert", convbert_spec}}; }

}  // namespace textlite::exporter

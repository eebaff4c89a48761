#pragma once

#include "tools/export/tokens.h"

namespace textlite::exporter {

/// From [B, T, width] to [B, width], over the tokens of `Tokens::pooled`.
TensorId pool_tokens(const Blocks& blocks, const Tokens& tokens, TensorId states, Pooling pooling);

/// L2 normalization: scales each row to length 1.
TensorId unit_length(const Blocks& blocks, TensorId rows);

/// The name of a weight that the head needs and the checkpoint lacks.
std::optional<std::string> missing_weight(const WeightStore& weights, const EncoderSpec& spec,
                                          const HeadSpec& head);

TensorId build_steps(const Blocks& blocks, const EncoderSpec& spec, const HeadSteps& steps,
                     const Tokens& tokens, TensorId states);

/// The head's logits. Its last layer must have `outputs` of them.
TensorId build_head(const Blocks& blocks, const EncoderSpec& spec, const HeadSpec& head, const Tokens& tokens,
                    TensorId states, int32_t outputs);

/// Adds a classifier's output: `probability` in one file, and `logits` in a folder.
void output_scores(GraphBuilder& graph, const Manifest& manifest, TensorId logits);

}  // namespace textlite::exporter

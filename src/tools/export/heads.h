#pragma once

#include "tools/export/encoder.h"

namespace textlite::exporter {

/// From [B, T, width] to [B, width], over the tokens of `Tokens::pooled`.
TensorId pool_tokens(TextBuilder& graph, TensorId states, Pooling pooling);

/// L2 normalization: scales each row to length 1.
TensorId unit_length(GraphBuilder& graph, TensorId rows);

/// The name of a weight that the head needs and the checkpoint lacks.
std::optional<std::string> missing_weight(const WeightStore& weights, const HeadSpec& head,
                                          bool ties_decoder);

TensorId build_steps(TextBuilder& graph, const HeadSteps& steps, TensorId states);

/// Adds a classifier's output: `probability` in one file, and `logits` in a folder.
void output_scores(GraphBuilder& graph, const Manifest& manifest, TensorId logits);

}  // namespace textlite::exporter

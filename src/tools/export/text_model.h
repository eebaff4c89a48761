#pragma once

#include "tools/checkpoint/tokenizer/loader.h"
#include "tools/export/model_parts.h"

namespace textlite::exporter {

struct InputShape {
  int32_t batch = 1;
  /// For multiple choice, where inputs are [batch, choices, length].
  std::optional<int32_t> choices;
  /// As stored in the file.
  int32_t length = 0;
  /// Present if the length is free: longer inputs are cut to this.
  std::optional<int32_t> cut_at;
};

/// Everything that decides a text model's graph.
struct TextModel {
  const ExportRequest& request;
  ModelParts& parts;
  Manifest& manifest;
  EncoderSpec encoder;
  /// Absent for a bare graph.
  std::optional<LoadedTokenizer> tokenizer;
  /// Null for feature extraction.
  const HeadSpec* head = nullptr;
  InputShape shape;
};

/// Returns the graph, and fills in the manifest.
/// `encoder` was read from the config of `parts`, which is amended to fit what an adapter has resized.
Graph convert_text_model(ModelParts& parts, EncoderSpec encoder, const ExportRequest& request,
                         Manifest& manifest, Reporter& reporter);

/// The second half of that, for a model whose tokenizer and weights are at hand.
Graph finish_text_model(TextModel& model, WeightStore& weights, Reporter& reporter);

/// The inputs, the encoder, the head and the outputs.
Graph build_text_graph(const TextModel& model, WeightStore& weights);

}  // namespace textlite::exporter

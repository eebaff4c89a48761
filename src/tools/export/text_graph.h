#pragma once

#include "tools/export/request.h"
#include "tools/export/sentence_modules.h"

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
struct TextGraphSpec {
  const EncoderSpec& encoder;
  /// Null for feature extraction.
  const HeadSpec* head;
  const SentenceModules& modules;
  const Manifest& manifest;
  Layout layout;
  InputShape shape;
  /// Null for a bare graph.
  const TokenizerSpec* tokenizer;
};

/// The inputs, the encoder, the head and the outputs.
Graph build_text_graph(const TextGraphSpec& spec, WeightStore& weights);

}  // namespace textlite::exporter

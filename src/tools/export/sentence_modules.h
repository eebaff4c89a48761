#pragma once

#include "tools/checkpoint/checkpoint.h"
#include "tools/export/tokens.h"

namespace textlite::exporter {

/// A module of sentence-transformers that works on the pooled vector: Dense, or else Normalize.
struct VectorModule {
  std::optional<Checkpoint> dense;
};

/// How a checkpoint turns token vectors into one embedding. The defaults serve one that does not say.
struct SentenceModules {
  /// The checkpoint has a modules.json.
  bool present = false;
  /// The task that its encoder was saved for.
  Task task = Task::FeatureExtraction;
  std::string encoder_folder;
  std::optional<int32_t> max_length;

  /// Their results are joined in this order.
  std::vector<Pooling> poolings{Pooling::Mean};
  bool pool_prompt = true;
  std::vector<VectorModule> vector_modules;
  /// Only so many channels are kept.
  std::optional<int32_t> kept_width;

  std::vector<Prompt> prompts;
  std::string default_prompt;
  std::optional<ScoreFunction> cross_encoder_function;

  /// Whether one pooling, and perhaps a normalization, is all there is: that much a Manifest can describe.
  bool is_simple() const;
};

/// Refuses, by name, a module or an option that is not implemented.
SentenceModules read_sentence_modules(const Checkpoint& checkpoint);

/// From [B, T, width] to the embedding, [B, its width].
TensorId build_embedding(const Blocks& blocks, const SentenceModules& modules, const Tokens& tokens,
                         TensorId states);

}  // namespace textlite::exporter

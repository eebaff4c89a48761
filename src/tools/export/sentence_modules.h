#pragma once

#include "tools/checkpoint/setfit_head.h"
#include "tools/export/encoder.h"

namespace textlite::exporter {

/// A module of sentence-transformers that works on the pooled vector.
struct VectorModule {
  std::string class_name;
  Checkpoint folder;

  bool normalizes() const { return class_name == "Normalize"; }
};

/// How a checkpoint turns token vectors into one embedding. The defaults serve one that does not say.
struct SentenceModules {
  /// The checkpoint has a modules.json.
  bool present = false;
  /// The task that its encoder was saved for.
  Task task = Task::FeatureExtraction;
  std::string encoder_folder;
  /// Keys that replace those of the encoder's config.json.
  std::optional<Config> config_changes;
  std::optional<int32_t> max_length;

  /// The encoder's own `pooler_output` is the pooled vector.
  bool uses_pooler = false;
  /// Their results are joined in this order.
  std::vector<Pooling> poolings{Pooling::Mean};
  bool pool_prompt = true;
  std::vector<VectorModule> vector_modules;
  /// Only so many channels are kept.
  std::optional<int32_t> kept_width;

  std::vector<Prompt> prompts;
  std::string default_prompt;
  Similarity similarity = Similarity::Cosine;
  /// A cross-encoder's, as a PyTorch class.
  std::optional<Config> activation;
  std::optional<SetFitHead> setfit;

  /// Whether one pooling, and perhaps a normalization, is all there is: that much a Manifest can describe.
  bool is_simple() const;
};

/// Refuses, by name, a module or an option that is not implemented.
SentenceModules read_sentence_modules(const Checkpoint& checkpoint);

/// From [B, T, width] to the embedding, [B, its width].
TensorId build_embedding(TextBuilder& graph, const SentenceModules& modules, TensorId states);

/// Adds the output of a SetFit model, as `output_scores` does.
void output_setfit_scores(TextBuilder& graph, const SetFitHead& head, const Manifest& manifest,
                          TensorId embedding);

}  // namespace textlite::exporter

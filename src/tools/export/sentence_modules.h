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

/// A reranker's score: the logit of one token, less that of another, after the last token of the text.
struct AnswerTokens {
  int32_t yes = 0;
  std::optional<int32_t> no;
};

/// How a checkpoint turns token vectors into one embedding. The defaults serve one that does not say.
struct SentenceModules {
  /// The checkpoint has a modules.json.
  bool present = false;
  /// The task that its encoder was saved for.
  Task task = Task::FeatureExtraction;
  std::string encoder_folder;
  /// The encoder is only a table of token vectors.
  bool is_static = false;
  std::optional<AnswerTokens> answer_tokens;
  /// A pair goes through the tokenizer's chat template.
  bool uses_chat = false;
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
  /// The same, but cut before a last Normalize, so that the vector keeps its length.
  std::optional<int32_t> dimensions;

  std::vector<Prompt> prompts;
  std::string default_prompt;
  Similarity similarity = Similarity::Cosine;
  /// A cross-encoder's, as a PyTorch class.
  std::optional<Config> activation;
  std::optional<SetFitHead> setfit;

  /// Whether one pooling, and perhaps a normalization, is all there is: that much a Manifest can describe.
  bool is_simple() const;
  bool normalizes() const { return !vector_modules.empty() && vector_modules.back().normalizes(); }
};

/// By sentence-transformers' name for it.
std::optional<Pooling> pooling_named(std::string_view name);

/// Refuses, by name, a module or an option that is not implemented.
SentenceModules read_sentence_modules(const Checkpoint& checkpoint);

/// Throws if `--dimensions` asks for more values than there are.
void check_dimensions(int32_t dimensions, int32_t width);

/// From [B, T, width] to the embedding, [B, its width].
TensorId build_embedding(TextBuilder& graph, const SentenceModules& modules, TensorId states);

/// Adds the output of a SetFit model, as `output_scores` does.
void output_setfit_scores(TextBuilder& graph, const SetFitHead& head, const Manifest& manifest,
                          TensorId embedding);

}  // namespace textlite::exporter

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/bytes.h"
#include "device/graph/model_file.h"

namespace textlite {

// The numbers of these enums are part of the file format.

enum class Task : uint8_t {
  Unknown = 0,
  FeatureExtraction = 1,
  TextClassification = 2,
  TokenClassification = 3,
  QuestionAnswering = 4,
  FillMask = 5,
  MultipleChoice = 6,
  ImageClassification = 7,
};

/// "text-classification" and so on; "unknown" for Task::Unknown.
std::string_view name_of(Task task);
std::optional<Task> task_named(std::string_view name);

/// What turns a classifier's logits into scores.
enum class ScoreFunction : uint8_t { Identity = 0, Softmax = 1, Sigmoid = 2 };

/// How one vector for each token becomes one for the text.
enum class Pooling : uint8_t {
  Mean = 0,
  FirstToken = 1,
  Max = 2,
  MeanSqrtLength = 3,
  WeightedMean = 4,
  LastToken = 5
};

/// How two embeddings are compared. The distances are negated, so that higher always means closer.
enum class Similarity : uint8_t { Cosine = 0, Dot = 1, Euclidean = 2, Manhattan = 3 };

/// Whether the graph is a static embedder, which only averages rows of one table, and over which tokens.
enum class TokenMean : uint8_t { None = 0, AllTokens = 1, KnownTokens = 2 };

/// Numbered as Pillow's filters, and so as `resample` in a preprocessor_config.json.
enum class ResizeFilter : uint8_t {
  Nearest = 0,
  Lanczos = 1,
  Bilinear = 2,
  Bicubic = 3,
  Box = 4,
  Hamming = 5
};

/// From a picture to the input tensor, whose stored shape gives the final height and width.
struct ImageSteps {
  /// The shorter side is resized to this, and the centre is cut out. 0 stretches the whole picture instead.
  int32_t shortest_edge = 0;
  ResizeFilter filter = ResizeFilter::Bilinear;
  bool channels_first = false;
  /// The tensor gets (pixel * scale - mean) / deviation, for pixels from 0 to 255. Each list holds a value
  /// for each channel, one for all, or none.
  float scale = 1.0F / 255;
  std::vector<float> mean;
  std::vector<float> deviation;
};

struct Prompt {
  std::string name;
  std::string text;
};

/// The attention mask's value on a prompt's tokens, and on the special tokens before them, where
/// `Manifest::pool_prompt` is off. A graph that pools must attend to these tokens, and leave them out of the
/// pool.
inline constexpr int kUnpooledMask = 2;

inline constexpr size_t kPairFormParts = 4;

/// textlite's own metadata entry: what is needed, beside the graph, to go from a text to an answer.
struct Manifest {
  Task task = Task::Unknown;
  /// For people: where the model came from ("distilbert/distilbert-base-uncased"), and its family
  /// ("distilbert").
  std::string source;
  std::string architecture;

  std::vector<std::string> labels;
  /// For text and image classification. Sigmoid over several labels means that a text may have several.
  ScoreFunction score_function = ScoreFunction::Softmax;
  /// The graph has applied `score_function` already.
  bool scores_in_graph = false;

  /// The model was trained on text in Unicode's NFC, so a text is composed before anything else reads it.
  bool composes_text = false;
  /// The columns that a classifier was trained on. Several are one text, joined by `kColumnSeparator`.
  std::vector<std::string> text_columns;
  /// The last label is the answer for a text that has none of the others.
  bool ends_with_none = false;

  /// A serialized tokenizer. Empty for a bare graph, and for images.
  Bytes tokenizer;
  /// The most tokens in one input, special ones included; 0 for no limit. A fixed shape also limits it.
  int32_t max_length = 0;
  /// A text is cut to so many code points before it is tokenized, as in model2vec; 0 for no limit.
  int32_t max_characters = 0;
  int32_t pad_id = 0;
  /// The token that fill-mask predicts, and that users type: "[MASK]" or "<mask>".
  std::string mask_token;
  /// For multiple choice, where inputs are [batch, choices, length]: the stored number of choices.
  int32_t choice_count = 0;

  /// For feature extraction from a graph that gives a vector for each token. Ignored for one that pools.
  Pooling pooling = Pooling::Mean;
  bool normalize = false;
  Similarity similarity = Similarity::Cosine;
  TokenMean token_mean = TokenMean::None;

  std::vector<Prompt> prompts;
  /// The name of the prompt that is used when the caller gives none.
  std::string default_prompt;
  /// sentence-transformers' `include_prompt`. See `kUnpooledMask`.
  bool pool_prompt = true;
  /// For a reranker that reads a pair as one chat: the texts before the prompt, before each of the pair, and
  /// after it. Otherwise empty.
  std::vector<std::string> pair_form;

  ImageSteps image;
};

inline constexpr std::string_view kManifestEntry = "TEXTLITE_MANIFEST";

/// Nothing if the file has no such entry. Throws if it is damaged, or from a newer version.
std::optional<Manifest> read_manifest(const ModelFile& file);

/// Adds the entry, or replaces it.
void write_manifest(const Manifest& manifest, ModelFile& file);

}  // namespace textlite

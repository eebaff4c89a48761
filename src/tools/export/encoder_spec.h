#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "device/tasks/manifest.h"

/// All that the one encoder builder knows about a model. The defaults describe BERT.
///
/// A string names a PyTorch module, without ".weight" or ".bias", and an empty one means that the model has
/// no such part. In a layer's names, "*" stands for `LayerSpec::path`.
namespace textlite::exporter {

enum class Nonlinearity { None, Gelu, GeluTanh, Relu, Silu, Tanh, Sigmoid };

struct EmbeddingSpec {
  /// Where `projection` widens the embeddings.
  enum class ProjectionStage { Words, BeforeNorm, AfterNorm };

  int32_t vocabulary = 0;
  int32_t width = 0;
  std::string words = "embeddings.word_embeddings";
  float word_scale = 1;
  /// The next, the own and the previous word are joined before the projection.
  bool trigrams = false;

  std::string positions = "embeddings.position_embeddings";
  int32_t position_count = 0;
  /// Positions count the tokens other than this one, starting just above its id.
  std::optional<int32_t> positions_skip_token;

  std::string types = "embeddings.token_type_embeddings";
  int32_t type_count = 0;
  /// Whether the folder layout has `token_type_ids`. Without them, every token has type 0.
  bool takes_types = true;

  std::string projection;
  ProjectionStage projection_stage = ProjectionStage::AfterNorm;
  bool projection_bias = true;

  std::string norm = "embeddings.LayerNorm";
  /// Tokens with this id are left out of pooling.
  std::optional<int32_t> unpooled_token;
  std::optional<float> epsilon;
};

/// How one module holds the query, key and value layers.
enum class QkvLayout { Separate, Stacked, InterleavedByHead };

/// RoPE turns the pair k of a head's d channels by position * theta^(-2k / d) / factor.
struct RopeFrequencies {
  float theta = 10000;
  float factor = 1;
  /// Llama 3 divides by `factor` only the pairs whose wavelength is over the longer of these, and blends
  /// down to the shorter. With 0, all are divided.
  float short_wavelength = 0;
  float long_wavelength = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that orderings are compared with
  auto operator<=>(const RopeFrequencies&) const = default;
};

/// Rotary position embeddings (RoPE), for the layers that have frequencies.
struct RopeSpec {
  /// Rotates neighbouring channels together, rather than each with its twin in the other half.
  bool adjacent_pairs = false;
  bool rotates_values = false;
  /// A table of sines, then cosines, which is used where the checkpoint stores it.
  std::string table;
};

/// DeBERTa's disentangled attention: between contents and relative positions, both ways.
struct DisentangledSpec {
  std::string table;
  std::string table_norm;
  /// The table has twice as many rows.
  int32_t span = 0;
  /// If positive, distances past half the span share rows, on a logarithmic scale that ends here.
  int32_t farthest = 0;
  std::string position_keys;
  bool position_keys_bias = true;
  std::string position_queries;
};

/// Beside the heads, a convolution whose taps depend on each token's surroundings.
struct SpanConvolutionSpec {
  int32_t size = 0;
  std::string keys;
  std::string taps;
  std::string values;
};

/// Each block of a long text sees its neighbours, the first block and the last.
struct BlockSparsitySpec {
  int32_t block_size = 0;
  /// So many more times, a block sees the first one.
  int32_t first_block_repeats = 0;
  /// Texts of up to this length get full attention.
  int64_t longest_dense = 0;
};

struct AttentionSpec {
  int32_t heads = 0;
  int32_t head_size = 0;
  /// Scores are divided by the square root of this many times the head size.
  int32_t score_terms = 1;
  /// Or of this, if it is present.
  std::optional<float> score_divisor;
  /// Grouped-query attention: so many heads in a row share one key and one value.
  int32_t group = 1;
  /// A token attends only to itself and those before it.
  bool causal = false;

  QkvLayout layout = QkvLayout::Separate;
  /// The query, key and value layers. Unless the layout is Separate, the first holds all three.
  std::array<std::string, 3> qkv{"*.attention.self.query", "*.attention.self.key", "*.attention.self.value"};
  bool qkv_bias = true;
  /// Biases that are stored apart from their layers, by their whole names.
  std::array<std::string, 3> qkv_bias_names;
  std::string output = "*.attention.output.dense";
  bool output_bias = true;
  std::string norm = "*.attention.output.LayerNorm";
  /// Of each head of the queries and of the keys, before RoPE.
  std::array<std::string, 2> head_norms;
  /// Of the result, before its residual sum.
  std::string update_norm;

  /// T5's relative position bias: a table for each head and each of 32 buckets, which all layers share.
  std::string distance_bias;
  RopeSpec rope;
  std::optional<DisentangledSpec> disentangled;
  std::optional<SpanConvolutionSpec> span_convolution;
  std::optional<BlockSparsitySpec> sparsity;
};

/// In a gated linear unit (GeGLU, SwiGLU), where the layer is whose activated result multiplies that of `up`.
enum class Gating { None, FirstHalfOfUp, SecondHalfOfUp, Separate };

struct FeedForwardSpec {
  std::string up = "*.intermediate.dense";
  std::string down = "*.output.dense";
  std::string norm = "*.output.LayerNorm";
  int32_t width = 0;
  Nonlinearity activation = Nonlinearity::Gelu;
  Gating gating = Gating::None;
  std::string gate;
  bool up_bias = true;
  bool down_bias = true;
  /// Of the result, before its residual sum.
  std::string update_norm;
  /// Above 1, both layers work on so many slices of the channels apart.
  int32_t groups = 1;
  std::optional<float> epsilon;
};

/// A layer that works at a smaller width. Each name is a module with a `dense` and a `LayerNorm`.
struct BottleneckSpec {
  int32_t width = 0;
  std::string input;
  /// Feeds queries and keys. Without it they read the wide input, as values do.
  std::string attention;
  /// Queries, keys and values all read the narrowed input.
  bool narrow_attention = false;
  std::string output;
};

/// A convolution of the embeddings, which is added to the first layer's output.
struct EmbeddingConvolutionSpec {
  int32_t size = 0;
  int32_t groups = 1;
  Nonlinearity activation = Nonlinearity::Tanh;
  std::string convolution;
  std::string norm;
};

struct LayerSpec {
  /// Layers with the same path share their weights.
  std::string path;
  std::optional<RopeFrequencies> rope;
  /// Sliding-window attention: a token attends only to those within this distance.
  std::optional<int32_t> window;
  bool normalizes_attention = true;
};

struct NormSpec {
  float epsilon = 1e-12F;
  bool shift = true;
  /// Off, a norm only scales and shifts. Those of heads always standardize.
  bool standardizes = true;
  /// Pre-norm: norms come before attention and the feed-forward layers, rather than after their residual
  /// sums.
  bool first = false;
  /// Off, it is RMSNorm: no mean is subtracted.
  bool centres = true;
  /// The stored scales are one less than those that apply.
  bool adds_one = false;
};

struct HeadStep {
  enum class Operation { Pool, Dense, Activate, Norm, FeedForward, Decoder };

  Operation operation = Operation::Dense;
  std::string name;
  Nonlinearity activation = Nonlinearity::None;
  bool bias = true;
  Pooling pooling = Pooling::FirstToken;
  /// For a decoder: its bias's other name, and a matrix [channels, vocabulary] for the channels that the word
  /// table lacks.
  std::string other_bias;
  std::string wide_part;
  /// For pooling the last token: those with this id do not count, unless the text has no other.
  std::optional<int32_t> skipped_token;
};

using HeadSteps = std::vector<HeadStep>;

struct HeadSpec {
  Task task = Task::Unknown;
  HeadSteps steps;
  /// For question answering: the question ends with the first of these tokens. It is never the answer, and
  /// the tokens after it have type 1.
  std::optional<int32_t> question_end_token;
};

struct EncoderSpec {
  /// The encoder's module within a model that has a head. Names are tried with it and without.
  std::string prefix;
  /// Takes its place in a checkpoint that uses it.
  std::string other_prefix;
  int32_t width = 0;
  NormSpec norm;
  EmbeddingSpec embeddings;
  std::optional<EmbeddingConvolutionSpec> embedding_convolution;

  std::vector<LayerSpec> layers;
  std::optional<BottleneckSpec> bottleneck;
  AttentionSpec attention;
  std::vector<FeedForwardSpec> feed_forwards;
  std::string final_norm;

  /// Where a task has several, the first whose weights the checkpoint holds is used.
  std::vector<HeadSpec> heads;
  bool ties_decoder = true;
  /// What makes transformers' `pooler_output`, in a family that has one.
  HeadSteps pooler;
  /// Modules that checkpoints hold for pretraining or by accident, and that may go unused. So may the pooler
  /// and the fill-mask head. Any other unused weight is refused.
  std::vector<std::string> spare_modules;

  /// The most tokens in one input.
  int32_t max_length() const {
    return embeddings.position_count - (embeddings.positions_skip_token.value_or(-1) + 1);
  }
};

}  // namespace textlite::exporter

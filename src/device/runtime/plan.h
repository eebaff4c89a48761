#pragma once

#include <optional>
#include <vector>

#include "device/runtime/frame.h"

namespace textlite {

struct PlanOptions {
  /// Off, every operator runs as it stands in the graph. `TEXTLITE_FUSE=0` turns it off everywhere.
  bool fuse = true;
};

/// Whether the options, and the environment, leave fusion on.
bool allows_fusion(PlanOptions options);

/// How many of each pattern the runtime recognised.
struct FusionCounts {
  int attention = 0;
  int layer_norm = 0;
  int gelu = 0;
  int mask = 0;
  int rope = 0;
  int gate = 0;
  int residual = 0;
  int shared_input = 0;
  /// The encoder's layers run on real tokens alone, and on many texts at once.
  bool skips_padding = false;
  /// The last layer runs only for each text's first token.
  bool first_token_only = false;
};

/// A tensor with a row for each token, where it enters or leaves the packed encoder.
struct RowTensor {
  /// [batch, tokens, ...] as the graph has it, and the same rows with the padding taken out.
  TensorId padded = kNoTensor;
  TensorId packed = kNoTensor;
  /// How many leading axes count the rows: in the padded tensor, and in the packed one. [1, rows] is two.
  int padded_axes = 2;
  int packed_axes = 2;
  /// The padded tensor has a batch of 1 that serves every text.
  bool shared_by_batch = false;
};

/// When leaving out the padded tokens changes nothing that is read.
enum class PaddingUse { Never, OnlyInOutputs, Always };

/// The encoder's layers, rewritten to run on the real tokens of many texts at once. The steps before and
/// after it run for one input at a time.
struct PackedEncoder {
  size_t first_step = 0;
  size_t end_step = 0;

  /// The first entry is [batch, tokens, ...] and gives both sizes.
  std::vector<RowTensor> entries;
  std::vector<RowTensor> exits;
  /// The exits have one row for each text.
  bool first_token_only = false;

  /// What attention adds to the scores of padding, which tells where each text ends.
  TensorId key_mask = kNoTensor;
  /// Pooling masks. A token that one of them keeps is not padding.
  std::vector<TensorId> pooling_masks;
  PaddingUse padding_use = PaddingUse::Always;

  /// Computed before the encoder for each input, and needed in or after it.
  std::vector<TensorId> carried;
};

struct PlanStep {
  Node node;
  std::string name;
  /// Empty for an alias.
  Kernel kernel;
};

inline constexpr int32_t kNoSlot = -1;

struct Schedule {
  /// The tensors, with those that fusion added, and the graph's inputs and outputs.
  Graph graph;
  std::vector<PlanStep> steps;
  std::optional<PackedEncoder> encoder;

  /// For each tensor, the buffer that it shares with tensors that live at other times.
  std::vector<int32_t> slots;
  int32_t slot_count = 0;

  FusionCounts fusions;
};

/// A graph that was checked, fused and given kernels. Immutable: any number of Executors may share it.
class Plan {
 public:
  /// Throws, naming the operator, if the graph cannot run.
  explicit Plan(Graph graph, PlanOptions options = {});

  /// The graph as it was given.
  const Graph& graph() const { return graph_; }
  const FusionCounts& fusions() const { return schedule_.fusions; }
  const Schedule& schedule() const { return schedule_; }

 private:
  Graph graph_;
  Schedule schedule_;
};

}  // namespace textlite

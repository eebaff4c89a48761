#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "tools/tune/losses.h"

namespace textlite::tune {

/// All that decides the result, beside the graph and the data. The rate rises over the first tenth of the
/// steps, and then falls to 0.
struct Recipe {
  int epochs = 1;
  int batch_size = 32;
  float rate = 1e-4F;
  /// Of the weights whose names start with "head/".
  float head_rate = 1e-3F;
  float weight_decay = 0.01F;
  float dropout = 0.1F;
  float label_smoothing = 0;
  /// Adds `contrast_pairs` on the graph's second output, and keeps samples of one group together in twos. The
  /// head then starts from each label's mean of that output.
  bool contrasts_pairs = false;
  /// How much of the encoder's change is kept at the end, unless the held-out samples clearly want it all.
  float kept_share = 1;
  Precision precision = Precision::Float32;
  uint64_t seed = 0;
  /// Ends early, on the schedule of all `epochs`.
  std::optional<int> last_epoch;
};

struct TuningData {
  Loss loss = Loss::Softmax;
  std::function<TrainingSample(uint32_t index)> sample;
  std::vector<uint32_t> training;
  /// These say when to stop. There may be none.
  std::vector<uint32_t> held_out;
};

struct TuningSetting {
  ThreadPool& threads;
  Reporter& reporter;
  /// What the progress is shown as.
  std::string title = "Tuning";
  /// For resuming. Empty, nothing is kept.
  std::string state_folder;
  double save_seconds = 60;
  /// Absent, what the machine has.
  std::optional<uint64_t> max_memory;
};

struct TunedGraph {
  /// The given one with other values, so its tensors keep their ids.
  Graph graph;
  /// As it was carried out: with the epoch that was kept, and a lower rate if the loss diverged.
  Recipe recipe;
  /// The mean time of an epoch's steps. 0 if none ran.
  double epoch_seconds = 0;
};

/// Throws ErrorCode::TooLarge, naming the cure, if `tune_graph` would need too much memory.
void check_memory(const Graph& graph, const TuningData& data, const Recipe& recipe,
                  const TuningSetting& setting);

/// Trains every weight of the graph by AdamW. Throws ErrorCode::CheckFailed if the loss diverges at lower
/// rates too.
TunedGraph tune_graph(Graph graph, const TuningData& data, const Recipe& recipe,
                      const TuningSetting& setting);

}  // namespace textlite::tune

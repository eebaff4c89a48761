#pragma once

#include <optional>

#include "device/tasks/manifest.h"
#include "tools/checkpoint/config.h"

namespace textlite::exporter {

/// A task that the family has a head for.
struct Offer {
  Task task = Task::Unknown;
  /// A weight of that head which the checkpoint lacks.
  std::optional<std::string> missing_weight;
};

/// The task that the config's "architectures" names. Refuses decoders.
std::optional<Task> declared_task(const Config& config);

/// `wanted`, or else what the checkpoint was trained for. Throws, naming the tasks that the checkpoint has,
/// if it has no trained head for the task. Feature extraction needs no offer.
Task choose_task(const Config& config, const std::vector<Offer>& offers, std::optional<Task> wanted);

/// From "id2label", or LABEL_0, LABEL_1 and so on.
std::vector<std::string> read_labels(const Config& config);

/// What turns a classifier's logits into its scores.
ScoreFunction read_score_function(const Config& config, size_t label_count);

/// A cross-encoder's activation, which sentence-transformers gives as a PyTorch class.
ScoreFunction read_cross_encoder_function(const Config& config, std::string_view key);

}  // namespace textlite::exporter

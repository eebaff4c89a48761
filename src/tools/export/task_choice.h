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

/// Whether the config is of a decoder-style family that textlite knows, and was saved to generate text.
bool is_causal_language_model(const Config& config);

/// The task that the config's "architectures" names: Unknown for a head that textlite lacks. Refuses an
/// encoder that was made a decoder.
std::optional<Task> declared_task(const Config& config);

/// `wanted`, or else what the checkpoint was trained for. Throws, naming the tasks that the checkpoint has,
/// if it has no trained head for the task. Feature extraction needs no offer.
Task choose_task(const Config& config, const std::vector<Offer>& offers, std::optional<Task> wanted);

inline bool has_labels(Task task) {
  return task == Task::TextClassification || task == Task::TokenClassification ||
         task == Task::ImageClassification;
}

/// From "id2label", or LABEL_0, LABEL_1 and so on.
std::vector<std::string> read_labels(const Config& config);

/// A name on each line, in the order of the head's outputs, or the same as JSON. `content`, if not
/// null, stands for the file.
std::vector<std::string> read_label_file(const std::string& path, const std::string* content);

/// The config with these names in "id2label" and "label2id".
Config with_labels(const Config& config, const std::vector<std::string>& labels);

/// What turns a classifier's logits into its scores. `activation` is a cross-encoder's, if it has one.
ScoreFunction read_score_function(const Config& config, size_t label_count,
                                  std::optional<Config> activation = std::nullopt);

}  // namespace textlite::exporter

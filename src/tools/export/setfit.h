#pragma once

#include "tools/checkpoint/checkpoint.h"
#include "tools/checkpoint/setfit_head.h"
#include "tools/export/blocks.h"

namespace textlite::exporter {

inline constexpr char kSetFitHeadFile[] = "model_head.pkl";
inline constexpr char kSetFitConfigFile[] = "config_setfit.json";

/// What a SetFit model puts after the embedding.
struct SetFitClassifier {
  SetFitHead head;
  std::vector<std::string> labels;
  bool normalizes_embedding = false;
};

/// Absent if the checkpoint has no SetFit head.
std::optional<SetFitClassifier> read_setfit_classifier(const Checkpoint& checkpoint);

/// Adds the output of a SetFit model, as `output_scores` does.
void output_setfit_scores(const Blocks& blocks, const SetFitClassifier& classifier, const Manifest& manifest,
                          TensorId embedding);

}  // namespace textlite::exporter

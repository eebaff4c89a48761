#pragma once

#include <span>
#include <vector>

#include "tools/tune/tape.h"

namespace textlite::tune {

enum class Loss {
  /// Cross-entropy, over each row of the output that has a target: one for a text, or one for each token.
  Softmax,
  /// Cross-entropy of each logit alone.
  Sigmoid,
  SquaredError,
};

/// What one value of the graph's first output should give. Any other should give 0.
struct OutputTarget {
  int32_t position = 0;
  float value = 1;
};

struct TrainingSample {
  TextInputs inputs;
  /// By position.
  std::vector<OutputTarget> targets;
  /// Samples that share one that is not negative should have like vectors.
  int32_t group = -1;
};

/// Summed over a text's rows.
struct Miss {
  double loss = 0;
  /// Wrong labels, or the squared error.
  double error = 0;
};

/// How many rows of the output the loss reads.
int64_t scored_rows(Loss loss, const TrainingSample& sample, int32_t width);

/// With a `weight` other than 0, writes the gradient of that times the loss.
Miss score_text(Tape& tape, int text, Loss loss, std::span<const OutputTarget> targets, float smoothing,
                float weight);

/// The supervised contrastive loss, over all pairs of the texts: each should be nearer to those of its group
/// than to the rest. `vectors` have the length 1. Writes the gradient of `weight` times the texts' summed
/// loss.
double contrast_pairs(Tape& tape, TensorId vectors, std::span<const TrainingSample> samples, float weight);

}  // namespace textlite::tune

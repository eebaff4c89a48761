#pragma once

#include <optional>
#include <vector>

#include "tools/train/fit.h"
#include "tools/train/prototypes.h"
#include "tools/train/validation.h"

namespace textlite::train {

/// From a text's vector to its scores, whatever made the vector.
struct VectorHead {
  std::vector<LinearLayer> layers;
  /// For the answer "none".
  std::optional<Prototypes> prototypes;
  Answers answers;

  /// Adds the graph's output. `vector` is [batch, width].
  void add_to(GraphBuilder& graph, TensorId vector) const;
};

struct HeadLimits {
  /// For the head's weights and prototypes. At least `least_head_bytes`.
  int64_t max_bytes = 0;
  bool allows_float16 = true;
};

struct TrainedHead {
  VectorHead head;
  Report report;
  double fit_seconds = 0;
  /// For `rows_to_check`.
  ScoredRows expected;
};

int64_t least_head_bytes(const Corpus& corpus, int32_t width);

struct Embeddings {
  /// One for each row of the corpus.
  Vectors rows;
  /// With a none label, those of `junk_texts`.
  Vectors junk;
};

/// Chooses the head's shape, calibration and threshold on the folds of `trial`, then fits it to all of
/// `finished`. The two are one, unless the final encoder was tuned on the held-out rows too.
TrainedHead train_head(const Embeddings& finished, const Embeddings& trial, const std::vector<Fold>& folds,
                       const HeadLimits& limits, const FitContext& context);

}  // namespace textlite::train

#pragma once

#include "tools/train/hyperparameters.h"
#include "tools/train/report.h"

// The three ways from a corpus to a model, and the check of its file.

namespace textlite::train {

struct Trained {
  ModelFile model;
  Report report;
  /// Absent for a head on an encoder.
  std::optional<Hyperparameters> settings;
  /// Of the last fit, from counting the n-grams to the finished model.
  double fit_seconds = 0;
  /// The model's logits for `rows_to_check`, to hold its file against.
  HeldOut expected;
};

/// A few rows from all over the corpus.
Rows rows_to_check(const Corpus& corpus);

/// The runtime must give, from the file's bytes, the scores that the trainer computed.
void check_trained_file(const Bytes& file, const Corpus& corpus, const HeldOut& expected);

/// Tunes one hyperparameter after another on held-out rows, and then fits the whole corpus.
Trained train_classifier(Target& target, const SizeLimits& limits, FitContext context);

/// From sentences that are labelled with their languages. It takes every language to be equally likely, and
/// adds to the corpus the label "und", for texts that have none.
Trained train_language_identifier(Corpus& corpus, const SizeLimits& limits, ThreadPool& threads,
                                  uint64_t seed, Reporter& reporter);

/// `embeddings` has a row for each text of the corpus. Chooses the head's shape and epochs on held-out rows,
/// then fits it to all. The result is `encoder`, with the head's scores in place of its embedding. The head
/// has a hidden layer only if that fits `max_bytes`.
Trained train_encoder_head(ModelFile encoder, std::vector<float> embeddings, int64_t max_bytes,
                           const FitContext& context);

}  // namespace textlite::train

#pragma once

#include <optional>

#include "tools/checkpoint/checkpoint.h"
#include "tools/io/stopwatch.h"
#include "tools/quantize/quantization.h"
#include "tools/train/fit.h"
#include "tools/train/validation.h"

// The three ways from a corpus to a model.

namespace textlite::train {

/// Everything that is chosen about an n-gram classifier.
struct Hyperparameters {
  NGramRange ngrams;
  FitSettings fit;
  /// The weights that one byte of a table stands for.
  int32_t block = 2;
  bool pruned = false;
  double table_share = 1;

  bool operator==(const Hyperparameters&) const = default;
};

struct SizeLimits {
  /// For the whole file.
  int64_t max_bytes = 0;
  /// Whether the user set `max_bytes`, so that a smaller file is worth nothing more.
  bool is_given = false;
  /// Absent, the block is chosen.
  std::optional<int32_t> block;
};

/// Narrows `settings` until a file within the limits has room for their tables.
std::shared_ptr<const Features> features_for_size(Target& target, const Objective& objective,
                                                  const SizeLimits& limits,
                                                  const mediapipe::AppDescription& description,
                                                  Hyperparameters& settings);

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

/// Tunes one hyperparameter after another on held-out rows, and then fits the whole corpus.
Trained train_classifier(Target& target, const SizeLimits& limits, FitContext context);

/// From sentences that are labelled with their languages. It takes every language to be equally likely, and
/// adds to the corpus the label "und", for texts that have none.
Trained train_language_identifier(Corpus& corpus, const SizeLimits& limits, ThreadPool& threads,
                                  uint64_t seed, Reporter& reporter);

struct FrozenEncoderOptions {
  CheckpointSource encoder;
  quantize::Mode mode = quantize::Mode::Auto;
  std::optional<int64_t> max_bytes;
  /// Pack MediaPipe's metadata even where its answers will differ.
  bool for_mediapipe = false;
  int threads = 0;
};

/// Exports and quantizes the encoder, and trains a head on the embeddings that it then gives.
Trained train_on_encoder(const FrozenEncoderOptions& options, const FitContext& context);

}  // namespace textlite::train

#pragma once

#include <optional>
#include <string>

#include "tools/io/option_checks.h"
#include "tools/train/encoder.h"
#include "tools/train/fit.h"
#include "tools/train/validation.h"
#include "tools/tune/tuner.h"

// Choosing how to tune an encoder, for any task.

namespace textlite::train {

inline constexpr io::Choice<bool> kRecipes[] = {{"pairs", true}, {"plain", false}};
inline constexpr io::Choice<tune::Precision> kPrecisions[] = {{"float32", tune::Precision::Float32},
                                                              {"bfloat16", tune::Precision::Bfloat16}};

/// What is absent is chosen.
struct TuningOptions {
  std::optional<bool> contrasts_pairs;
  std::optional<int> epochs;
  std::optional<int> batch_size;
  std::optional<double> rate;
  std::optional<double> weight_decay;
  std::optional<double> dropout;
  std::optional<tune::Precision> precision;
  std::optional<int64_t> max_memory;
  std::optional<double> save_seconds;
  /// Where a run that was stopped resumes from.
  std::string state_folder;

  bool operator==(const TuningOptions&) const = default;
};

/// Throws ErrorCode::Usage.
void check_tuning_options(const TuningOptions& options);

struct TuningSummary {
  tune::Recipe recipe;
  double epoch_seconds = 0;
  EncoderSize size;
  /// False if the frozen encoder did better, and so was written.
  bool is_kept = true;
  /// On the same held-out rows.
  double tuned_value = 0;
  std::optional<double> frozen_value;
  std::optional<double> ngram_value;
};

/// Whether the fold leaves out so much that the final model should be tuned again, on all rows.
bool leaves_out_much(const Fold& fold, const Corpus& corpus);

/// With the second texts of pairs.
std::vector<std::string> texts_of(const Corpus& corpus, const Rows& rows);

/// A row's labels, or what a teacher made of them.
std::vector<tune::OutputTarget> targets_of(const Corpus& corpus, uint32_t row);

/// Tunes an encoder with a head, whose weights are named "head/…".
class EncoderTuner {
 public:
  /// All of these must outlive it.
  struct Surroundings {
    const EncoderOptions& encoder;
    const TuningOptions& tuning;
    const EncoderSize& size;
    const FitContext& context;
  };

  /// Chooses the recipe, and throws if the memory would not do. `may_pair` says that the samples have groups.
  EncoderTuner(Graph graph, tune::TuningData data, bool may_pair, const Surroundings& surroundings);

  Graph tune();
  /// From the start, on other samples, and for as long as `tune` found best.
  Graph tune_again(std::vector<uint32_t> samples);

  /// The model, quantized, with the weights of `tuned`: a graph that starts with the model's own tensors.
  ModelFile quantized(ModelFile model, const Graph& tuned) const;

  const TuningSummary& summary() const { return summary_; }

 private:
  Graph graph_;
  tune::TuningData data_;
  const EncoderOptions& encoder_;
  tune::TuningSetting setting_;
  TuningSummary summary_;
};

}  // namespace textlite::train

#pragma once

#include <optional>
#include <string>

#include "tools/checkpoint/checkpoint.h"
#include "tools/inspect/runs_on.h"
#include "tools/io/option_checks.h"
#include "tools/io/reader.h"
#include "tools/languages/trainer.h"
#include "tools/quantize/quantization.h"
#include "tools/train/trainers.h"
#include "tools/train/validation.h"

namespace textlite::jobs {

enum class TrainTarget { MediaPipe, LiteRt };

inline constexpr io::Choice<TrainTarget> kTrainTargets[] = {{"mediapipe", TrainTarget::MediaPipe},
                                                            {"litert", TrainTarget::LiteRt}};

enum class TrainTask { Classification, Languages, Regression, Tagging };

inline constexpr io::Choice<TrainTask> kTrainTasks[] = {{"text-classification", TrainTask::Classification},
                                                        {"language-identification", TrainTask::Languages},
                                                        {"regression", TrainTask::Regression},
                                                        {"token-classification", TrainTask::Tagging}};

struct TrainOptions {
  std::string data;
  io::ReadOptions columns;
  std::string output;

  /// An n-gram model runs in both. An encoder is for MediaPipe by default only where it gives the same
  /// answers.
  std::optional<TrainTarget> target;
  /// Absent, the data tells. For languages, the model learns single words, and "und" for noise.
  std::optional<TrainTask> task;
  languages::IdentifierSources languages;
  /// With a name, the model is this encoder with a head, in place of n-gram tables.
  CheckpointSource encoder;
  bool is_frozen = false;
  train::TuningOptions tuning;
  /// A classifier to learn from, and further texts for it to label.
  std::string teacher;
  std::string unlabelled;

  /// The answer for a text that has none of the labels, and the share of known texts that may get it.
  std::optional<std::string> none_label;
  std::optional<double> none_rate;

  quantize::Mode mode = quantize::Mode::Auto;
  std::optional<int64_t> max_bytes;
  uint64_t seed = 0;
  /// 0 means the available cores.
  int threads = 0;
};

struct TrainResult {
  std::string output;
  uint64_t bytes = 0;
  uint64_t rows = 0;
  uint64_t skipped_rows = 0;
  int32_t labels = 0;
  bool multi_label = false;
  train::Report validation;
  io::ColumnNames columns;
  std::optional<std::string> none_label;
  double none_rate = 0;
  /// What was chosen for a model of n-grams.
  std::optional<train::Hyperparameters> ngrams;
  std::optional<train::TuningSummary> tuning;
  TrainTask task = TrainTask::Classification;
  bool has_pairs = false;
  /// Those that only the teacher labelled.
  uint64_t taught_rows = 0;
  inspect::RunsOn runs_on;
  /// Reading the data, the last fit and writing the file: all but the search.
  double fit_seconds = 0;
  double seconds = 0;
};

/// Trains, writes, reads back and checks. If anything fails, whatever stood at the output is untouched.
TrainResult train_model(const TrainOptions& options, Reporter& reporter);

/// The line that `train --json` prints.
std::string to_json(const TrainResult& result);

}  // namespace textlite::jobs

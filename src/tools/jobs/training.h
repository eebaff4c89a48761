#pragma once

#include <optional>
#include <string>

#include "tools/checkpoint/checkpoint.h"
#include "tools/inspect/runs_on.h"
#include "tools/io/option_checks.h"
#include "tools/io/reader.h"
#include "tools/quantize/quantization.h"
#include "tools/train/trainers.h"
#include "tools/train/validation.h"

namespace textlite::jobs {

enum class TrainTarget { MediaPipe, LiteRt };

inline constexpr io::Choice<TrainTarget> kTrainTargets[] = {{"mediapipe", TrainTarget::MediaPipe},
                                                            {"litert", TrainTarget::LiteRt}};
/// For `identifies_languages`.
inline constexpr io::Choice<bool> kTrainTasks[] = {{"text-classification", false},
                                                   {"language-identification", true}};

struct TrainOptions {
  std::string data;
  io::ReadOptions columns;
  std::string output;

  /// N-gram tables are for MediaPipe by default. An encoder is only where it gives the same answers there.
  std::optional<TrainTarget> target;
  /// With a name, a head is trained on this frozen encoder, in place of n-gram tables.
  CheckpointSource encoder;
  /// The labels are languages: learn single words and other subjects too, and "und" for noise.
  bool identifies_languages = false;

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
  /// What was chosen for a model of n-gram tables, which are of "characters" or "words".
  std::optional<train::Hyperparameters> ngrams;
  const char* ngram_unit = "";
  inspect::RunsOn runs_on;
  /// Reading the data, the last fit and writing the file: all but the search.
  double fit_seconds = 0;
  double seconds = 0;
};

/// Trains, writes, reads back and checks. If anything fails, whatever stood at the output is untouched.
TrainResult train_model(const TrainOptions& options, Reporter& reporter);

/// The line that `train --json` prints.
std::string to_json(const TrainResult& result);

/// "500kB", "1.5 MB", "2MiB" or a number of bytes. Throws ErrorCode::Usage.
int64_t parse_size(const std::string& text);

}  // namespace textlite::jobs

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/reporter.h"
#include "tasks/manifest.h"
#include "tflite/metadata.h"

namespace textlite::jobs {

struct LabelSource {
  std::string path;
  /// May be empty.
  std::string locale;
};

/// What to write. Strings that name files are paths; an empty one is not given.
struct MetadataOptions {
  std::string input;
  std::string output;

  /// At most one of these three kinds of tokenizer. `vocabulary` goes with the first, and may go with the
  /// last.
  std::optional<std::string> regex;
  std::string bert_vocabulary;
  std::string sentencepiece;
  std::string vocabulary;
  /// Model Maker's names.
  std::string ids_name = "serving_default_input_word_ids:0";
  std::string mask_name = "serving_default_input_mask:0";
  std::string segment_name = "serving_default_input_type_ids:0";

  /// For an image model, in place of a tokenizer.
  std::optional<float> mean;
  std::optional<float> deviation;

  /// By default what the file, the labels or the graph imply.
  std::optional<Task> task;
  std::vector<LabelSource> labels;
  std::string calibration;
  metadata::ScoreTransform score_transform = metadata::ScoreTransform::Identity;
  float default_score = 0;
  std::optional<float> score_threshold;
  std::optional<std::string> output_name;

  std::optional<std::string> name;
  std::optional<std::string> description;
  std::optional<std::string> version;
  std::optional<std::string> author;
  std::optional<std::string> license;
  std::optional<std::string> min_parser_version;
  std::vector<std::string> extra_files;

  /// Of the text files; empty for UTF-8.
  std::string encoding;
};

/// Writes `input` with the new metadata to `output`, which may be the same file, and returns what it wrote.
///
/// Options that describe both the inputs and the labels replace all of the old metadata. Fewer change only
/// their own part of it.
ModelFile write_metadata(const MetadataOptions& options, Reporter& reporter);

}  // namespace textlite::jobs

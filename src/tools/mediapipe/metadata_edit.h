#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/base/reporter.h"
#include "device/tasks/manifest.h"
#include "device/tflite/metadata.h"
#include "tools/io/option_checks.h"

namespace textlite::mediapipe {

inline constexpr io::Choice<Task> kMetadataTasks[] = {{"text-classification", Task::TextClassification},
                                                      {"feature-extraction", Task::FeatureExtraction},
                                                      {"question-answering", Task::QuestionAnswering},
                                                      {"image-classification", Task::ImageClassification}};

inline constexpr io::Choice<metadata::ScoreTransform> kScoreTransforms[] = {
    {"identity", metadata::ScoreTransform::Identity},
    {"log", metadata::ScoreTransform::Log},
    {"inverse-logistic", metadata::ScoreTransform::InverseLogistic}};

struct LabelSource {
  /// Empty where `names` holds the labels.
  std::string path;
  /// May be empty.
  std::string locale;
  std::vector<std::string> names;
};

/// What to write. Strings that name files are paths; an empty one is not given.
struct MetadataOptions {
  /// What messages call the model.
  std::string input;
  /// May be the input, or empty.
  std::string output;

  /// At most one of these three kinds of tokenizer. `vocabulary` goes with the first, and may go with the
  /// last. As a Keras word index, it needs no `regex`.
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
  std::optional<metadata::ScoreTransform> score_transform;
  std::optional<float> default_score;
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

/// Returns the model in `file` with the new metadata.
///
/// Options that describe both the inputs and the labels replace all of the old metadata. Fewer change only
/// their own part of it.
ModelFile edit_metadata(const Bytes& file, const MetadataOptions& options, Reporter& reporter);

}  // namespace textlite::mediapipe

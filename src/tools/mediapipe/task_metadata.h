#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "device/tasks/manifest.h"
#include "device/tflite/metadata.h"

/// Describes a model as MediaPipe Tasks and the Task Library expect. For example, for a string input:
///
///     attach({.labels = {{.labels = {"ham", "spam"}}}}, model);
namespace textlite::mediapipe {

/// One string tensor, which receives the text as it is.
struct StringInput {};

/// One int32 tensor. The vocabulary has lines of `token id`, with <PAD> and <UNKNOWN> among them.
struct RegexInput {
  std::string delimiter_pattern;
  NamedBytes vocabulary;
};

/// Three int32 tensors, in any order, found by their names in the graph or in its signature.
struct BertInput {
  std::optional<NamedBytes> sentencepiece;
  /// One WordPiece token a line. Beside a SentencePiece model it is only for people to read.
  std::optional<NamedBytes> vocabulary;
  std::string ids_name = "input_ids";
  std::string mask_name = "attention_mask";
  std::string segment_name = "token_type_ids";
};

/// One NHWC tensor. A float one receives (pixel - mean) / deviation, for pixels from 0 to 255.
struct ImageInput {
  float mean = 0;
  float deviation = 255;
};

/// Tensors that the app fills itself. Only their names are recorded.
struct PlainInputs {};

using Input = std::variant<StringInput, RegexInput, BertInput, ImageInput, PlainInputs>;

struct LabelFile {
  std::vector<std::string> labels;
  std::string locale;
};

struct AppDescription {
  Task task = Task::TextClassification;
  Input input;

  // For classifiers. The first label file names the classes; the others translate it.
  std::vector<LabelFile> labels;
  std::optional<float> score_threshold;

  /// Empty for the task's usual one.
  std::string name;
};

/// Whether MediaPipe or the Task Library has the task.
bool is_app_task(Task task);

/// Writes the metadata and packs its files, in place of any that the model has. A question answerer's
/// outputs are found by the names `start_logits` and `end_logits`. Throws ErrorCode::BadInput where the
/// description does not fit the graph: its inputs, or the number of labels.
void attach(const AppDescription& description, ModelFile& model);

// The parts of `attach`, for changing one thing in a description that exists. Each packs its files.
metadata::ModelInfo usual_info(const AppDescription& description, ModelFile& model);
void describe_inputs(const Input& input, metadata::GraphInfo& info, ModelFile& model);
/// A file without a locale replaces all labels. Files that all have one replace only their own locales.
void set_labels(const std::vector<LabelFile>& labels, metadata::TensorInfo& scores, ModelFile& model);
void set_unit(metadata::ProcessUnit unit, metadata::TensorInfo& tensor);
metadata::FileReference pack(const NamedBytes& file, metadata::FileRole role, std::string description,
                             ModelFile& model);

/// How many classes the first output scores: its last axis or, where that is 1, all axes but the batch.
int64_t class_count(const ModelFile& model);

/// Throws ErrorCode::BadInput unless `file`, which has `count` of `what`, has one for each class or score.
void expect_one_for_each_class(size_t count, std::string_view what, std::string_view file,
                               const ModelFile& model);

/// The positions of the ids, the mask and the segments. Throws ErrorCode::BadInput, with the names that there
/// are.
std::array<size_t, 3> input_positions(const BertInput& input, const ModelFile& model);

}  // namespace textlite::mediapipe

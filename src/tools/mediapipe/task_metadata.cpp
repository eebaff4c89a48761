#include "tools/mediapipe/task_metadata.h"

#include <algorithm>

#include "device/base/error.h"
#include "tools/mediapipe/metadata_writer.h"

// The names and descriptions of a classifier's parts are the values that MediaPipe's own writer gives them,
// so that the two tools make the same metadata.
namespace textlite::mediapipe {
namespace {

using metadata::FileReference;
using metadata::FileRole;
using metadata::GraphInfo;
using metadata::ProcessUnit;
using metadata::TensorInfo;
using metadata::UnitKind;

constexpr const char* kVocabularyDescription =
    "Vocabulary file to convert natural language words to embedding vectors.";
constexpr const char* kCalibrationDescription =
    "Contains sigmoid-based score calibration parameters. The main purposes of score calibration is to make "
    "scores across classes comparable, so that a common threshold can be used for all output classes.";

struct TaskWords {
  const char* name;
  const char* description;
};

/// In the order of AppTask.
constexpr TaskWords kTaskWords[] = {
    {"TextClassifier", "Classify the input text into a set of known categories."},
    {"TextEmbedder", "Turns a text into one vector."},
    {"QuestionAnswerer", "Finds the answer to a question in a passage."},
    {"ImageClassifier", "Identify the most prominent object in the image from a known set of categories."},
    {"ImageEmbedder", "Turns an image into one vector."},
    {"", ""},
};

TensorInfo feature(std::string_view name, std::string description) {
  return {.name = std::string(name),
          .description = std::move(description),
          .content = metadata::Content{.kind = metadata::ContentKind::Feature},
          .stats = metadata::Stats()};
}

FileReference pack(const NamedBytes& file, FileRole role, std::string description, ModelFile& model) {
  set_entry(model.packed_files, file.name, file.bytes);
  return {.name = file.name, .description = std::move(description), .role = role};
}

using SignatureSide = std::vector<NamedTensor> Signature::*;

size_t position_of(std::string_view name, const std::vector<TensorId>& ids, SignatureSide side,
                   const ModelFile& model) {
  std::string names;
  for (size_t position = 0; position < ids.size(); ++position) {
    const std::string& own_name = model.graphs[0].tensors[ids[position]].name;
    if (own_name == name) return position;
    names += fmt::format("{}'{}'", position > 0 ? ", " : "", own_name);
  }
  for (const Signature& signature : model.signatures) {
    for (const NamedTensor& entry : signature.*side) {
      if (signature.graph != 0 || entry.name != name) continue;
      const auto found = std::ranges::find(ids, entry.tensor);
      if (found != ids.end()) return found - ids.begin();
    }
  }
  const char* kind = side == &Signature::inputs ? "input" : "output";
  fail(ErrorCode::BadInput, "the model has no {} named '{}'; its {}s are {}", kind, name, kind, names);
}

void expect_inputs(size_t count, std::string_view what, const ModelFile& model) {
  const size_t actual = model.graphs[0].inputs.size();
  if (actual != count) {
    fail(ErrorCode::BadInput, "{} feeds a model with {} input{}, and this one has {}", what, count,
         count == 1 ? "" : "s", actual);
  }
}

void describe_input(const StringInput& /*input*/, GraphInfo& info, ModelFile& model) {
  expect_inputs(1, "plain text", model);
  info.inputs = {feature("input_text", "The text, in UTF-8.")};
}

void describe_input(const PlainInputs& /*input*/, GraphInfo& info, ModelFile& model) {
  const Graph& graph = model.graphs[0];
  info.inputs.clear();
  for (const TensorId id : graph.inputs) info.inputs.push_back(feature(graph.tensors[id].name, ""));
}

void describe_input(const RegexInput& input, GraphInfo& info, ModelFile& model) {
  expect_inputs(1, "a regex tokenizer", model);
  info.inputs = {feature("input_text", "Embedding vectors representing the input text to be processed.")};
  info.inputs[0].units = {
      {.kind = UnitKind::RegexTokenizer,
       .delimiter_pattern = input.delimiter_pattern,
       .vocabularies = {pack(input.vocabulary, FileRole::Vocabulary, kVocabularyDescription, model)}}};
}

ProcessUnit bert_tokenizer(const BertInput& input, ModelFile& model) {
  if (!input.sentencepiece) {
    return {
        .kind = UnitKind::BertTokenizer,
        .vocabularies = {pack(input.tokenizer_file, FileRole::Vocabulary, kVocabularyDescription, model)}};
  }
  ProcessUnit unit{.kind = UnitKind::SentencePieceTokenizer,
                   .sentencepiece_models = {pack(input.tokenizer_file, FileRole::Unknown,
                                                 "The sentence piece model file.", model)}};
  if (input.piece_list) {
    const std::string description = fmt::format(
        "{} This file is optional during tokenization, while the sentence piece model is mandatory.",
        kVocabularyDescription);
    unit.vocabularies = {pack(*input.piece_list, FileRole::Vocabulary, description, model)};
  }
  return unit;
}

void describe_input(const BertInput& input, GraphInfo& info, ModelFile& model) {
  expect_inputs(3, input.sentencepiece ? "a SentencePiece tokenizer" : "a BERT tokenizer", model);
  const size_t ids = input_position(model, input.ids_name);
  const size_t mask = input_position(model, input.mask_name);
  const size_t segments = input_position(model, input.segment_name);
  if (ids == mask || ids == segments || mask == segments) {
    fail(ErrorCode::BadInput, "the ids, the mask and the segments must be three different inputs");
  }
  info.inputs.resize(3);
  info.inputs[ids] = feature(metadata::kIdsName, "Tokenized ids of the input text.");
  info.inputs[mask] = feature(metadata::kMaskName, "Mask with 1 for real tokens and 0 for padding tokens.");
  info.inputs[segments] =
      feature(metadata::kSegmentIdsName, "0 for the first sequence, 1 for the second sequence if exists.");
  info.input_units = {bert_tokenizer(input, model)};
}

metadata::Stats value_range(DType type, float lowest_float, float highest_float) {
  if (type == DType::UInt8) return {.maximums = {255}, .minimums = {0}};
  if (type == DType::Float32) return {.maximums = {highest_float}, .minimums = {lowest_float}};
  return {};
}

void describe_input(const ImageInput& input, GraphInfo& info, ModelFile& model) {
  expect_inputs(1, "an image", model);
  const Graph& graph = model.graphs[0];
  info.inputs = {
      {.name = "image",
       .description = "Input image to be processed.",
       .content =
           metadata::Content{.kind = metadata::ContentKind::Image, .color_space = metadata::ColorSpace::Rgb},
       .units = {{.kind = UnitKind::Normalization, .mean = {input.mean}, .deviation = {input.deviation}}},
       .stats = value_range(graph.tensors[graph.inputs[0]].type, (0 - input.mean) / input.deviation,
                            (255 - input.mean) / input.deviation)}};
}

const Tensor& score_tensor(const ModelFile& model) {
  const Graph& graph = model.graphs[0];
  if (graph.outputs.empty()) fail(ErrorCode::BadInput, "the model has no output to describe");
  return graph.tensors[graph.outputs[0]];
}

void describe_scores(const AppDescription& description, GraphInfo& info, ModelFile& model) {
  const DType type = score_tensor(model).type;
  TensorInfo& scores = info.outputs[0];
  scores = feature(description.score_name, "Score of the labels respectively.");
  scores.stats = value_range(type, 0, 1);
  set_labels(description.labels, scores, model);
  if (description.score_threshold) set_threshold(*description.score_threshold, scores);
}

void describe_outputs(const AppDescription& description, GraphInfo& info, ModelFile& model) {
  const Graph& graph = model.graphs[0];
  for (const TensorId id : graph.outputs) info.outputs.push_back(feature(graph.tensors[id].name, ""));
  if (description.task == AppTask::TextEmbedder || description.task == AppTask::ImageEmbedder) {
    if (info.outputs.size() == 1) info.outputs[0] = feature("embedding", "The input's vector.");
  } else if (description.task == AppTask::QuestionAnswerer) {
    info.outputs[position_of("start_logits", graph.outputs, &Signature::outputs, model)] =
        feature("start_logits", "For each token, the logit of the answer starting there.");
    info.outputs[position_of("end_logits", graph.outputs, &Signature::outputs, model)] =
        feature("end_logits", "For each token, the logit of the answer ending there.");
  } else if (description.task != AppTask::Other) {
    describe_scores(description, info, model);
  }
}

Bytes label_lines(const std::vector<std::string>& labels) {
  std::string text;
  for (std::string label : labels) {
    std::ranges::replace_if(
        label, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    text.append(label).push_back('\n');
  }
  return Bytes::copy(text);
}

void replace_unit(ProcessUnit unit, TensorInfo& tensor) {
  std::erase_if(tensor.units, [&](const ProcessUnit& old) { return old.kind == unit.kind; });
  tensor.units.push_back(std::move(unit));
}

void drop_files(FileRole role, TensorInfo& tensor) {
  std::erase_if(tensor.files, [&](const FileReference& file) { return file.role == role; });
}

}  // namespace

int64_t class_count(const ModelFile& model) {
  const Shape& shape = score_tensor(model).shape;
  if (shape.rank() < 2) return shape.count();
  return shape[-1] > 1 ? shape[-1] : shape.count(1, shape.rank());
}

void expect_one_for_each_class(size_t count, std::string_view what, std::string_view file,
                               const ModelFile& model) {
  const Tensor& scores = score_tensor(model);
  const int64_t classes = class_count(model);
  if (count != classes && count != scores.shape.count()) {
    fail(ErrorCode::BadInput,
         "{} has {} {}, but the output '{}' {} scores {} classes; give one line for each", file, count, what,
         scores.name, scores.shape.to_string(), classes);
  }
}

size_t input_position(const ModelFile& model, std::string_view name) {
  return position_of(name, model.graphs[0].inputs, &Signature::inputs, model);
}

void describe_inputs(const Input& input, GraphInfo& info, ModelFile& model) {
  info.input_units.clear();
  std::visit([&](const auto& kind) { describe_input(kind, info, model); }, input);
}

void set_labels(const std::vector<LabelFile>& labels, TensorInfo& scores, ModelFile& model) {
  if (std::ranges::any_of(labels, [](const LabelFile& file) { return file.locale.empty(); })) {
    drop_files(FileRole::AxisLabels, scores);
  }
  for (const LabelFile& file : labels) {
    expect_one_for_each_class(file.labels.size(), "labels", file.name, model);
    FileReference reference = pack({file.name, label_lines(file.labels)}, FileRole::AxisLabels,
                                   "Labels for categories that the model can recognize.", model);
    reference.locale = file.locale;
    // Label files stand before the others, since the Task Library reads only an output's first file.
    const auto place = std::ranges::find_if(scores.files, [&](const FileReference& old) {
      return old.role != FileRole::AxisLabels || old.locale == file.locale;
    });
    if (place != scores.files.end() && place->role == FileRole::AxisLabels) {
      *place = std::move(reference);
    } else {
      scores.files.insert(place, std::move(reference));
    }
  }
}

void set_calibration(const CalibrationFile& calibration, TensorInfo& scores, ModelFile& model) {
  const NamedBytes& file = calibration.file;
  const size_t lines =
      in_context(file.name, [&] { return metadata::parse_sigmoids(file.bytes.text()).size(); });
  expect_one_for_each_class(lines, "lines", file.name, model);
  drop_files(FileRole::ScoreCalibration, scores);
  scores.files.push_back(pack(file, FileRole::ScoreCalibration, kCalibrationDescription, model));
  replace_unit({.kind = UnitKind::ScoreCalibration,
                .transform = calibration.transform,
                .default_score = calibration.default_score},
               scores);
}

void set_threshold(float threshold, TensorInfo& scores) {
  replace_unit({.kind = UnitKind::ScoreThreshold, .threshold = threshold}, scores);
}

void attach(const AppDescription& description, ModelFile& model) {
  const TaskWords& words = kTaskWords[static_cast<size_t>(description.task)];
  metadata::ModelInfo info{
      .name = description.name.empty() ? words.name : description.name,
      .description = description.description.empty() ? words.description : description.description};
  GraphInfo& graph = info.graphs.emplace_back();
  describe_inputs(description.input, graph, model);
  describe_outputs(description, graph, model);
  store_metadata(std::move(info), model);
}

}  // namespace textlite::mediapipe

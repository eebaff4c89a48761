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

/// The model's name and description.
std::array<const char*, 2> usual_words(Task task, bool takes_images) {
  switch (task) {
    case Task::TextClassification:
      return {"TextClassifier", "Classify the input text into a set of known categories."};
    case Task::FeatureExtraction:
      if (takes_images) return {"ImageEmbedder", "Turns an image into one vector."};
      return {"TextEmbedder", "Turns a text into one vector."};
    case Task::QuestionAnswering:
      return {"QuestionAnswerer", "Finds the answer to a question in a passage."};
    case Task::ImageClassification:
      return {"ImageClassifier",
              "Identify the most prominent object in the image from a known set of categories."};
    default:
      return {"", ""};
  }
}

TensorInfo feature(std::string_view name, std::string description) {
  return {.name = std::string(name),
          .description = std::move(description),
          .content = metadata::Content{.kind = metadata::ContentKind::Feature},
          .stats = metadata::Stats()};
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

void describe_input(const BertInput& input, GraphInfo& info, ModelFile& model) {
  expect_inputs(3, input.sentencepiece ? "a SentencePiece tokenizer" : "a BERT tokenizer", model);
  const auto [ids, mask, segments] = input_positions(input, model);
  if (ids == mask || ids == segments || mask == segments) {
    fail(ErrorCode::BadInput, "the ids, the mask and the segments must be three different inputs");
  }
  info.inputs.resize(3);
  info.inputs[ids] = feature(metadata::kIdsName, "Tokenized ids of the input text.");
  info.inputs[mask] = feature(metadata::kMaskName, "Mask with 1 for real tokens and 0 for padding tokens.");
  info.inputs[segments] =
      feature(metadata::kSegmentIdsName, "0 for the first sequence, 1 for the second sequence if exists.");

  ProcessUnit& unit = info.input_units.emplace_back();
  unit.kind = input.sentencepiece ? UnitKind::SentencePieceTokenizer : UnitKind::BertTokenizer;
  std::string description = kVocabularyDescription;
  if (input.sentencepiece) {
    unit.sentencepiece_models = {
        pack(*input.sentencepiece, FileRole::Unknown, "The sentence piece model file.", model)};
    description += " This file is optional during tokenization, while the sentence piece model is mandatory.";
  }
  if (input.vocabulary)
    unit.vocabularies = {pack(*input.vocabulary, FileRole::Vocabulary, description, model)};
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

void describe_outputs(const AppDescription& description, GraphInfo& info, ModelFile& model) {
  const Graph& graph = model.graphs[0];
  for (const TensorId id : graph.outputs) info.outputs.push_back(feature(graph.tensors[id].name, ""));
  if (description.task == Task::FeatureExtraction) {
    if (info.outputs.size() == 1) info.outputs[0] = feature("embedding", "The input's vector.");
  } else if (description.task == Task::QuestionAnswering) {
    for (const std::string side : {"start", "end"}) {
      info.outputs[position_of(side + "_logits", graph.outputs, &Signature::outputs, model)] =
          feature(side + "_logits", "For each token, the logit of the answer " + side + "ing there.");
    }
  } else if (is_app_task(description.task)) {
    const DType type = score_tensor(model).type;
    TensorInfo& scores = info.outputs[0];
    // The Task Library's BertNLClassifier looks for this name; MediaPipe takes any.
    scores = feature("probability", "Score of the labels respectively.");
    scores.stats = value_range(type, 0, 1);
    set_labels(description.labels, scores, model);
    if (description.score_threshold)
      set_unit({.kind = UnitKind::ScoreThreshold, .threshold = *description.score_threshold}, scores);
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

}  // namespace

bool is_app_task(Task task) { return *usual_words(task, false)[0] != 0; }

FileReference pack(const NamedBytes& file, FileRole role, std::string description, ModelFile& model) {
  set_entry(model.packed_files, file.name, file.bytes);
  return {.name = file.name, .description = std::move(description), .role = role};
}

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

std::array<size_t, 3> input_positions(const BertInput& input, const ModelFile& model) {
  const auto position = [&](std::string_view name) {
    return position_of(name, model.graphs[0].inputs, &Signature::inputs, model);
  };
  return {position(input.ids_name), position(input.mask_name), position(input.segment_name)};
}

void describe_inputs(const Input& input, GraphInfo& info, ModelFile& model) {
  info.inputs.clear();
  info.input_units.clear();
  std::visit([&](const auto& kind) { describe_input(kind, info, model); }, input);
}

void set_labels(const std::vector<LabelFile>& labels, TensorInfo& scores, ModelFile& model) {
  if (std::ranges::any_of(labels, [](const LabelFile& file) { return file.locale.empty(); })) {
    std::erase_if(scores.files, [](const FileReference& file) { return file.role == FileRole::AxisLabels; });
  }
  for (const LabelFile& file : labels) {
    const std::string name = file.locale.empty() ? "labels.txt" : fmt::format("labels_{}.txt", file.locale);
    expect_one_for_each_class(file.labels.size(), "labels", name, model);
    FileReference reference = pack({name, label_lines(file.labels)}, FileRole::AxisLabels,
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

void set_unit(ProcessUnit unit, TensorInfo& tensor) {
  std::erase_if(tensor.units, [&](const ProcessUnit& old) { return old.kind == unit.kind; });
  tensor.units.push_back(std::move(unit));
}

metadata::ModelInfo usual_info(const AppDescription& description, ModelFile& model) {
  const Graph& graph = model.graphs[0];
  const auto [name, purpose] = usual_words(
      description.task, graph.inputs.size() == 1 && graph.tensors[graph.inputs[0]].shape.rank() == 4);
  metadata::ModelInfo info{.name = description.name.empty() ? name : description.name,
                           .description = purpose};
  describe_inputs(description.input, info.graphs.emplace_back(), model);
  describe_outputs(description, info.graphs[0], model);
  return info;
}

void attach(const AppDescription& description, ModelFile& model) {
  store_metadata(usual_info(description, model), model);
}

}  // namespace textlite::mediapipe

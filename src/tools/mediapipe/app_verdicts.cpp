#include "tools/mediapipe/app_verdicts.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/tasks/model_tokenizer.h"
#include "tools/mediapipe/requirements.h"
#include "tools/mediapipe/support.h"
#include "tools/mediapipe/vocabulary.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

/// Whether the graph cuts long inputs, with nothing to put the last token back.
bool drops_closing_token(const Graph& graph) {
  return has_free_length(graph.tensors[graph.inputs[0]]) &&
         std::ranges::find(graph.tensors, kClosedIdsName, &Tensor::name) == graph.tensors.end();
}

Refusal refuse_task(Task task) {
  return refuse(fmt::format("it has no task for {}", name_of(task)), "use textlite's library");
}

Refusal check_task(const InspectedModel& model) {
  const Manifest& manifest = model.description.manifest;
  if (manifest.task != Task::Unknown && !app_task_for(manifest.task, false))
    return refuse_task(manifest.task);
  if (!scores_pairs(manifest)) return std::nullopt;
  return refuse(std::string(kPairDifference),
                manifest.labels.size() > 1
                    ? "use textlite's library"
                    : "use textlite's library; or, if the model scores single texts, give its label a name");
}

void compare_with_exact_tokens(const InspectedModel& model, const MediaPipeTokenizer& packed,
                               Verdict& verdict) {
  const Manifest& manifest = model.description.manifest;
  const TokenizerSpec spec = parse_tokenizer(manifest.tokenizer);
  verdict.difference = input_difference(model.file, manifest, spec, packed);
  if (verdict.difference.empty() && drops_closing_token(model.graph())) {
    verdict.difference = "the graph drops [SEP] from a text that it cuts";
  }
  if (!verdict.difference.empty()) {
    const bool is_curable = why_withheld(model.file, manifest, spec).empty();
    verdict.cure = is_curable ? model.export_command() : "use textlite's library";
  } else if (spec.model == SubwordModel::WordPiece) {
    verdict.notes.emplace_back("a word that the vocabulary cannot spell may get other tokens");
  }
}

/// What an app gets that the model's author did not mean.
void compare_inputs(const InspectedModel& model, Verdict& verdict) {
  const Manifest& manifest = model.description.manifest;
  if (manifest.image.shortest_edge > 0) {
    verdict.notes.emplace_back("it stretches a picture to the input's size, so cut out the centre first");
  }
  if (manifest.composes_text && input_kind(model) == InputKind::String) {
    verdict.notes.emplace_back("give it text in NFC, since it does not compose accents");
  }
  const InputKind kind = input_kind(model);
  if (kind != InputKind::Regex && kind != InputKind::Bert) return;
  const MediaPipeTokenizer packed = packed_tokenizer(model.file, *find_tokenizer(model.graph_info()));
  if (!manifest.tokenizer.empty()) return compare_with_exact_tokens(model, packed, verdict);
  if (kind == InputKind::Bert && packed.find("The") && packed.find("the"))
    verdict.difference = kCaseDifference;
  const int ids = kind == InputKind::Bert ? find_tensor(model.graph_info().inputs, metadata::kIdsName) : 0;
  const std::optional<int32_t> rows = table_rows(model.graph(), model.graph().inputs[ids]);
  if (rows && packed.vocabulary_size() > *rows) {
    verdict.notes.push_back(
        fmt::format("the vocabulary has {} ids and the model's table {} rows, so some texts will fail",
                    packed.vocabulary_size(), *rows));
  }
}

Verdict runs_as(const InspectedModel& model, const std::string& class_name) {
  Verdict verdict{.runs = true, .reason = "as " + class_name};
  try {
    compare_inputs(model, verdict);
  } catch (const Error& error) {
    verdict.notes.push_back(fmt::format("its tokens were not compared with the model's: {}", error.what()));
  }
  return verdict;
}

// MediaPipe Tasks.

Refusal check_mediapipe_operators(const InspectedModel& model) {
  return check_interpreter(model, verdicts::mediapipe_operators());
}

Refusal check_mediapipe_form(const InspectedModel& model) {
  if (model.file.graphs.size() != 1) {
    return refuse(fmt::format("it takes one graph, and this model has {}", model.file.graphs.size()),
                  "convert the model again with one signature, and no loops or composite operators");
  }
  if (input_kind(model) == InputKind::Regex && model.input(0).shape.rank() == 1) {
    return refuse("ids must have the shape [1, length]", "convert the model again with a batch axis");
  }
  return std::nullopt;
}

Refusal check_resizing(const InspectedModel& model) {
  if (input_kind(model) != InputKind::Bert || !has_free_length(model.input(0))) return std::nullopt;
  if (model.input(0).has_rank && model.input(1).has_rank && model.input(2).has_rank) return std::nullopt;
  return refuse("it resizes only inputs that are marked as having a rank, which writing the metadata does",
                model.metadata_command(""));
}

bool differs_by_channel(const std::vector<float>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
}

Refusal check_uniform_normalization(const InspectedModel& model) {
  if (input_kind(model) != InputKind::Image || model.input(0).type != DType::Float32) return std::nullopt;
  const auto* unit = find_unit(model.graph_info().inputs[0].units, metadata::UnitKind::Normalization);
  if (!differs_by_channel(unit->mean) && !differs_by_channel(unit->deviation)) return std::nullopt;
  return refuse("it takes one mean and one deviation for all channels",
                fmt::format("normalize in the graph, as this does: {}", model.export_command()));
}

Refusal check_mediapipe_outputs(const InspectedModel& model) {
  for (size_t position = 0; position < model.graph().outputs.size(); ++position) {
    const Tensor& output = model.output(position);
    const bool is_readable =
        output.type == DType::Float32 || output.type == DType::UInt8 || output.type == DType::Bool;
    if (!is_readable || (output.type == DType::Float32) != (model.output(0).type == DType::Float32)) {
      return refuse(fmt::format("outputs must be all float32 or all uint8, and '{}' is {}", output.name,
                                name_of(output.type)),
                    "quantize the float model again without --outputs-type");
    }
  }
  return std::nullopt;
}

std::string mediapipe_task_name(const InspectedModel& model) {
  const std::string medium = input_kind(model) == InputKind::Image ? "Image" : "Text";
  switch (model.description.task()) {
    case Task::FeatureExtraction:
      return medium + "Embedder";
    case Task::Unknown:
      return fmt::format("{0}Classifier or {0}Embedder", medium);
    default:
      return medium + "Classifier";
  }
}

// The Task Library.

/// The runtime inside the Task Library's last release, 0.4.4.
constexpr Release kTaskLibraryRuntime{{2, 13, 0}};
constexpr int32_t kAnswererLength = 384;
constexpr std::string_view kTaskLibraryOperators[] = {"RaggedTensorToTensor", "TFSentencepieceTokenizeOp"};

Refusal check_task_library_operators(const InspectedModel& model) {
  // Only its TextEmbedder registers custom operators.
  const bool embeds = model.description.task() == Task::FeatureExtraction;
  if (Refusal refusal = check_interpreter(model, std::span(kTaskLibraryOperators, embeds ? 2 : 0)))
    return refusal;
  for (const Operator& op : model.graph().operators) {
    RuntimeNeed need = unversioned_need(op, model.graph());
    if (const auto release = first_release(op.code, op.version); release > need.release) {
      need = {*release, fmt::format("{} version {}", operator_name(op), op.version)};
    }
    if (need.release > kTaskLibraryRuntime) {
      return refuse(
          fmt::format("its last release holds TensorFlow Lite {}, and {} came with {}",
                      kTaskLibraryRuntime.to_string(), need.cause, need.release.to_string()),
          model.is_own_export ? model.export_command("--target mediapipe") : "use the model's float32 form");
    }
  }
  return std::nullopt;
}

Refusal check_task_library_tokenizer(const InspectedModel& model) {
  if (input_kind(model) != InputKind::Regex ||
      find_tokenizer(model.graph_info())->kind == metadata::UnitKind::RegexTokenizer) {
    return std::nullopt;
  }
  return refuse("it feeds a single input only with a regex tokenizer", "use MediaPipe");
}

Refusal check_answerer(const InspectedModel& model) {
  if (input_kind(model) != InputKind::Bert || model.input(0).shape[1] != kAnswererLength) {
    return refuse(
        fmt::format("BertQuestionAnswerer needs three inputs of length {}", kAnswererLength),
        model.export_command(fmt::format("--target mediapipe --sequence-length {}", kAnswererLength)));
  }
  for (const std::string_view name : {"start_logits", "end_logits"}) {
    const int position = find_tensor(model.graph_info().outputs, name);
    if (position < 0 || model.output(position).type != DType::Float32) {
      return refuse(
          fmt::format("BertQuestionAnswerer needs a float32 output that the metadata names '{}'", name),
          model.metadata_command("--task question-answering"));
    }
  }
  return std::nullopt;
}

Refusal check_bert_classifier(const InspectedModel& model) {
  if (model.graph().outputs.size() != 1) return refuse("BertNLClassifier needs exactly one output");
  if (find_tensor(model.graph_info().outputs, "probability") < 0) {
    return refuse("BertNLClassifier looks for an output that the metadata names 'probability'",
                  model.metadata_command("--output-name probability"));
  }
  return std::nullopt;
}

Refusal check_task_library_outputs(const InspectedModel& model) {
  const Task task = model.description.task();
  if (task == Task::QuestionAnswering) return check_answerer(model);
  if (task == Task::TextClassification) {
    return input_kind(model) == InputKind::Bert ? check_bert_classifier(model) : std::nullopt;
  }
  const Tensor& output = model.output(0);
  if (output.type != DType::Float32 && output.type != DType::UInt8) {
    return refuse(
        fmt::format("outputs must be float32 or uint8, and '{}' is {}", output.name, name_of(output.type)),
        "quantize the float model again without --outputs-type");
  }
  return std::nullopt;
}

std::string task_library_class(const InspectedModel& model) {
  const Task task = model.description.task();
  const InputKind kind = input_kind(model);
  if (kind == InputKind::Image) return task == Task::FeatureExtraction ? "ImageEmbedder" : "ImageClassifier";
  if (task == Task::QuestionAnswering) return "BertQuestionAnswerer";
  if (task == Task::FeatureExtraction) return "TextEmbedder";
  return kind == InputKind::Bert ? "BertNLClassifier" : "NLClassifier";
}

}  // namespace

Verdict on_mediapipe(const InspectedModel& model) {
  if (model.description.task() == Task::QuestionAnswering) return *refuse_task(Task::QuestionAnswering);
  if (Refusal refusal =
          first_refusal(model, {check_task, check_container, check_mediapipe_form, check_inputs,
                                check_resizing, check_uniform_normalization, check_mediapipe_operators,
                                check_mediapipe_outputs, check_output_metadata})) {
    return *refusal;
  }
  Verdict verdict = runs_as(model, mediapipe_task_name(model));
  if (const Refusal older = check_older_runner(model)) {
    verdict.notes.push_back("an older release fails, because " + older->reason);
    if (verdict.cure.empty()) verdict.cure = older->cure;
  }
  return verdict;
}

Verdict on_task_library(const InspectedModel& model) {
  if (Refusal refusal = first_refusal(
          model, {check_task, check_container, check_inputs, check_older_runner, check_task_library_tokenizer,
                  check_task_library_operators, check_output_metadata, check_task_library_outputs})) {
    return *refusal;
  }
  return runs_as(model, task_library_class(model));
}

}  // namespace textlite::mediapipe

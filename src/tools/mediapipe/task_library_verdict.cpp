#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "tools/mediapipe/app_checks.h"
#include "tools/write/releases.h"

namespace textlite::mediapipe {
namespace {

/// The runtime inside the Task Library's last release, 0.4.4.
constexpr Release kTaskLibraryRuntime{{2, 13, 0}};
constexpr int32_t kAnswererLength = 384;
constexpr std::string_view kTaskLibraryOperators[] = {"RaggedTensorToTensor", "TFSentencepieceTokenizeOp"};

Refusal check_task_library_task(const Subject& subject) {
  const Task task = subject.description.task();
  if (task != Task::TokenClassification && task != Task::FillMask && task != Task::MultipleChoice)
    return std::nullopt;
  return refuse(fmt::format("it has no task for {}", name_of(task)), "use textlite's library");
}

Refusal check_task_library_operators(const Subject& subject) {
  // Only its TextEmbedder registers custom operators.
  const bool embeds = subject.description.task() == Task::FeatureExtraction;
  if (Refusal refusal = check_interpreter(subject, std::span(kTaskLibraryOperators, embeds ? 2 : 0)))
    return refusal;
  for (const Operator& op : subject.graph().operators) {
    RuntimeNeed need = unversioned_need(op, subject.graph());
    if (const auto release = first_release(op.code, op.version); release > need.release) {
      need = {*release, fmt::format("{} version {}", operator_name(op), op.version)};
    }
    if (need.release > kTaskLibraryRuntime) {
      return refuse(fmt::format("its last release holds TensorFlow Lite {}, and {} came with {}",
                                kTaskLibraryRuntime.to_string(), need.cause, need.release.to_string()),
                    subject.is_own_export ? subject.export_command() : "use the model's float32 form");
    }
  }
  return std::nullopt;
}

Refusal check_task_library_tokenizer(const Subject& subject) {
  if (input_kind(subject) != InputKind::Regex ||
      find_tokenizer(subject.graph_info())->kind == metadata::UnitKind::RegexTokenizer) {
    return std::nullopt;
  }
  return refuse("it feeds a single input only with a regex tokenizer", "use MediaPipe");
}

Refusal check_answerer(const Subject& subject) {
  if (input_kind(subject) != InputKind::Bert || subject.input(0).shape[1] != kAnswererLength) {
    return refuse(fmt::format("BertQuestionAnswerer needs three inputs of length {}", kAnswererLength),
                  subject.export_command(fmt::format("--sequence-length {}", kAnswererLength)));
  }
  for (const std::string_view name : {"start_logits", "end_logits"}) {
    const int position = find_tensor(subject.graph_info().outputs, name);
    if (position < 0 || subject.output(position).type != DType::Float32) {
      return refuse(
          fmt::format("BertQuestionAnswerer needs a float32 output that the metadata names '{}'", name),
          subject.metadata_command("--task question-answering"));
    }
  }
  return std::nullopt;
}

Refusal check_bert_classifier(const Subject& subject) {
  if (subject.graph().outputs.size() != 1) return refuse("BertNLClassifier needs exactly one output");
  if (find_tensor(subject.graph_info().outputs, "probability") < 0) {
    return refuse("BertNLClassifier looks for an output that the metadata names 'probability'",
                  subject.metadata_command("--output-name probability"));
  }
  return std::nullopt;
}

Refusal check_task_library_outputs(const Subject& subject) {
  const Task task = subject.description.task();
  if (task == Task::QuestionAnswering) return check_answerer(subject);
  if (task == Task::TextClassification) {
    return input_kind(subject) == InputKind::Bert ? check_bert_classifier(subject) : std::nullopt;
  }
  const Tensor& output = subject.output(0);
  if (output.type != DType::Float32 && output.type != DType::UInt8) {
    return refuse(
        fmt::format("outputs must be float32 or uint8, and '{}' is {}", output.name, name_of(output.type)),
        "quantize the float model again without --outputs-type");
  }
  return std::nullopt;
}

std::string task_library_class(const Subject& subject) {
  const Task task = subject.description.task();
  const InputKind kind = input_kind(subject);
  if (kind == InputKind::Image) return task == Task::FeatureExtraction ? "ImageEmbedder" : "ImageClassifier";
  if (task == Task::QuestionAnswering) return "BertQuestionAnswerer";
  if (task == Task::FeatureExtraction) return "TextEmbedder";
  return kind == InputKind::Bert ? "BertNLClassifier" : "NLClassifier";
}

}  // namespace

Verdict on_task_library(const Subject& subject) {
  if (Refusal refusal =
          first_refusal(subject, {check_task_library_task, check_container, check_inputs, check_older_runner,
                                  check_task_library_tokenizer, check_task_library_operators,
                                  check_output_metadata, check_task_library_outputs})) {
    return *refusal;
  }
  return {.runs = true, .reason = "as " + task_library_class(subject)};
}

}  // namespace textlite::mediapipe

#include <algorithm>

#include "device/base/error.h"
#include "tools/mediapipe/app_checks.h"

namespace textlite::mediapipe {
namespace {

Refusal check_mediapipe_task(const Subject& subject) {
  switch (const Task task = subject.description.task()) {
    case Task::QuestionAnswering:
      return refuse("it has no task for question answering", "use the Task Library, or textlite's library");
    case Task::TokenClassification:
    case Task::FillMask:
    case Task::MultipleChoice:
      return refuse(fmt::format("it has no task for {}", name_of(task)), "use textlite's library");
    default:
      return std::nullopt;
  }
}

Refusal check_mediapipe_operators(const Subject& subject) {
  return check_interpreter(subject, verdicts::mediapipe_operators());
}

Refusal check_mediapipe_form(const Subject& subject) {
  if (subject.model.graphs.size() != 1) {
    return refuse(fmt::format("it takes one graph, and this model has {}", subject.model.graphs.size()),
                  "convert the model again with one signature, and no loops or composite operators");
  }
  if (input_kind(subject) == InputKind::Regex && subject.input(0).shape.rank() == 1) {
    return refuse("ids must have the shape [1, length]", "convert the model again with a batch axis");
  }
  return std::nullopt;
}

Refusal check_resizing(const Subject& subject) {
  if (input_kind(subject) != InputKind::Bert || !has_free_length(subject.input(0))) return std::nullopt;
  if (subject.input(0).has_rank && subject.input(1).has_rank && subject.input(2).has_rank)
    return std::nullopt;
  return refuse("it resizes only inputs that are marked as having a rank, which writing the metadata does",
                subject.metadata_command(""));
}

bool differs_by_channel(const std::vector<float>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
}

Refusal check_uniform_normalization(const Subject& subject) {
  if (input_kind(subject) != InputKind::Image || subject.input(0).type != DType::Float32) return std::nullopt;
  const auto* unit = find_unit(subject.graph_info().inputs[0].units, metadata::UnitKind::Normalization);
  if (!differs_by_channel(unit->mean) && !differs_by_channel(unit->deviation)) return std::nullopt;
  return refuse("it takes one mean and one deviation for all channels",
                fmt::format("normalize in the graph, as this does: {}", subject.export_command()));
}

Refusal check_mediapipe_outputs(const Subject& subject) {
  for (size_t position = 0; position < subject.graph().outputs.size(); ++position) {
    const Tensor& output = subject.output(position);
    const bool is_readable =
        output.type == DType::Float32 || output.type == DType::UInt8 || output.type == DType::Bool;
    if (!is_readable || (output.type == DType::Float32) != (subject.output(0).type == DType::Float32)) {
      return refuse(fmt::format("outputs must be all float32 or all uint8, and '{}' is {}", output.name,
                                name_of(output.type)),
                    "quantize the float model again without --outputs-type");
    }
  }
  return std::nullopt;
}

std::string mediapipe_task_name(const Subject& subject) {
  const std::string medium = input_kind(subject) == InputKind::Image ? "Image" : "Text";
  switch (subject.description.task()) {
    case Task::FeatureExtraction:
      return medium + "Embedder";
    case Task::Unknown:
      return fmt::format("{0}Classifier or {0}Embedder", medium);
    default:
      return medium + "Classifier";
  }
}

}  // namespace

Verdict on_mediapipe(const Subject& subject) {
  if (Refusal refusal =
          first_refusal(subject, {check_mediapipe_task, check_container, check_mediapipe_form, check_inputs,
                                  check_resizing, check_uniform_normalization, check_mediapipe_operators,
                                  check_mediapipe_outputs, check_output_metadata})) {
    return *refusal;
  }
  Verdict verdict{.runs = true, .reason = "as " + mediapipe_task_name(subject)};
  if (const Refusal older = check_older_runner(subject)) {
    verdict.notes.push_back("an older release fails, because " + older->reason);
    verdict.cure = older->cure;
  }
  return verdict;
}

}  // namespace textlite::mediapipe

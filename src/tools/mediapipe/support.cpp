#include "tools/mediapipe/support.h"

#include "device/base/error.h"
#include "device/tokenize/mediapipe_tokenizer.h"
#include "tools/mediapipe/app_checks.h"
#include "tools/mediapipe/task_metadata.h"
#include "tools/mediapipe/vocabulary.h"

namespace textlite::mediapipe {
namespace {

/// Nothing, after a warning, if MediaPipe cannot express the tokenizer.
std::optional<BertInput> app_tokenizer_for(const TokenizerSpec& tokenizer, Reporter& reporter) {
  const MediaPipeVocabulary vocabulary = mediapipe_vocabulary(tokenizer);
  if (vocabulary.kind == MediaPipeVocabulary::Kind::None) {
    reporter.warn(
        fmt::format("{} The file runs on textlite and LiteRT, but not in MediaPipe.", vocabulary.why_none));
    return std::nullopt;
  }
  for (const std::string& difference : vocabulary.differences) reporter.warn(difference);
  if (!vocabulary.differences.empty()) {
    reporter.note("`textlite run` and `eval` with --tokenizer mediapipe give what a MediaPipe app will see.");
  }
  const bool sentencepiece = vocabulary.kind == MediaPipeVocabulary::Kind::SentencePiece;
  return BertInput{.tokenizer_file = {sentencepiece ? "sentencepiece.model" : "vocab.txt", vocabulary.file},
                   .sentencepiece = sentencepiece};
}

void warn_of_skipped_steps(const Manifest& manifest, Reporter& reporter) {
  for (const Prompt& prompt : manifest.prompts) {
    if (prompt.name == manifest.default_prompt && !prompt.text.empty()) {
      reporter.warn(
          fmt::format("MediaPipe adds no prompt, so the app must put \"{}\" before each text.", prompt.text));
    }
  }
  if (manifest.image.shortest_edge > 0) {
    reporter.note(
        "MediaPipe stretches a picture to the input's size, where this model expects its centre cut out.");
  }
}

}  // namespace

std::optional<AppTask> app_task_for(Task task, bool takes_images) {
  switch (task) {
    case Task::TextClassification:
      return AppTask::TextClassifier;
    case Task::FeatureExtraction:
      return takes_images ? AppTask::ImageEmbedder : AppTask::TextEmbedder;
    case Task::QuestionAnswering:
      return AppTask::QuestionAnswerer;
    case Task::ImageClassification:
      return AppTask::ImageClassifier;
    default:
      return std::nullopt;
  }
}

void add_support(const Manifest& manifest, const TokenizerSpec* tokenizer, ModelFile& model,
                 Reporter& reporter) {
  const bool takes_images = model.graphs[0].inputs.size() == 1;
  const std::optional<AppTask> task = app_task_for(manifest.task, takes_images);
  if (!task || (!takes_images && tokenizer == nullptr)) return;

  AppDescription description{.task = *task, .input = ImageInput()};
  if (!takes_images) {
    const std::optional<BertInput> input = app_tokenizer_for(*tokenizer, reporter);
    if (!input) return;
    description.input = *input;
  }
  if (!manifest.labels.empty()) description.labels = {{.labels = manifest.labels}};
  attach(description, model);
  warn_of_skipped_steps(manifest, reporter);

  if (manifest.task == Task::QuestionAnswering) return;
  if (const Verdict verdict = on_mediapipe(Subject::of(model, "MODEL")); !verdict.runs) {
    reporter.warn(fmt::format("MediaPipe will not load this file: {}.", verdict.reason));
  }
}

}  // namespace textlite::mediapipe

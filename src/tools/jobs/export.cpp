#include "tools/jobs/export.h"

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "device/tflite/reader.h"
#include "tools/export/sentence_modules.h"
#include "tools/export/task_choice.h"
#include "tools/io/file_system.h"
#include "tools/io/output_folder.h"
#include "tools/mediapipe/support.h"
#include "tools/quantize/weight_only.h"
#include "tools/write/tflite_writer.h"

namespace textlite::jobs {
namespace {

constexpr double kFloatTolerance = 1e-4;
constexpr char kFolderModelName[] = "model.tflite";

void check_export_options(const ExportOptions& options) {
  constexpr int32_t kMaxBatchSize = 4096;
  constexpr int32_t kMaxImageSide = 8192;
  const exporter::ExportRequest& request = options.request;
  io::require_between("--sequence-length", request.sequence_length, 1, INT32_MAX);
  io::require_between("--batch-size", request.batch_size, 1, kMaxBatchSize);
  io::require_between("--num-choices", request.choice_count, 1, kMaxBatchSize);
  io::require_between("--pad-token-id", request.pad_id, 0, INT32_MAX);
  io::require_between("--dimensions", request.dimensions, 1, INT32_MAX);
  io::require_usage(
      !request.is_static || request.task.value_or(Task::FeatureExtraction) == Task::FeatureExtraction,
      "--static makes an embedder; leave out --task");
  io::require_usage(!request.is_static || utf8::fold_case(options.output).ends_with(".tflite"),
                    "--static writes one file; give an output that ends in .tflite");
  io::require_between("--width", request.width, 1, kMaxImageSide);
  io::require_between("--height", request.height, 1, kMaxImageSide);
  io::require_between("--num-channels", request.channels, 1, kMaxImageSide);
  io::require_between("--atol", options.tolerance, 0, 1e30);
  check_quantization_options(options.quantization);
}

exporter::ExportedModel convert_checkpoint(const ExportOptions& options, exporter::Layout layout,
                                           Reporter& reporter) {
  exporter::ExportRequest request = options.request;
  request.layout = layout;
  // A folder's path is not recorded: it would tell of the machine, and make the bytes depend on it.
  request.source = io::is_folder(options.model.name) ? "" : options.model.name;
  if (const std::string& path = options.labels_file; !path.empty())
    request.labels = exporter::read_label_file(path, options.quantization.columns.content_of(path));
  request.fix_length = options.quantization.fixes_shapes();
  request.threads = options.quantization.threads;
  if (request.is_static) request.task = Task::FeatureExtraction;
  if (request.is_static && options.quantization.mode >= quantize::Mode::Int8Dynamic) {
    // The table will be rounded anyway, and this teacher is several times as quick.
    request.prepare_teacher = [&](ModelFile teacher) {
      return quantize::quantize_weights(quantize::prepared_float_model(std::move(teacher)),
                                        {.mode = quantize::Mode::Int8Dynamic, .threads = request.threads}, {},
                                        reporter);
    };
  }
  const Checkpoint checkpoint(options.model, reporter);
  try {
    return exporter::convert(checkpoint, request, reporter);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(checkpoint.name()) != std::string_view::npos) throw;
    fail(error.code(), "{}: {}", checkpoint.name(), error.what());
  }
}

void check_difference(const ExportOptions& options, quantize::Mode mode,
                      const exporter::OutputDifference& difference) {
  if (!options.tolerance && mode != quantize::Mode::None) return;
  const double allowed =
      options.tolerance.value_or(kFloatTolerance * std::max(1.0, difference.largest_value));
  if (difference.largest > allowed) {
    fail(ErrorCode::CheckFailed,
         "the file's outputs differ from the float graph's by {:.3g}, and the limit is {:.3g}, so nothing "
         "was written; "
         "give a larger --atol if that is acceptable",
         difference.largest, allowed);
  }
}

/// Quantizes too. It lets go of each model once that has served, so that their memory is free for the check.
ExportResult write_and_check(const ExportOptions& options, exporter::ExportedModel& model, OutputFile& file,
                             std::string path, Reporter& reporter) {
  reporter.poll();
  quantize::Quantized quantized =
      apply_quantization(std::exchange(model.file, {}), options.quantization, reporter);
  mediapipe::add_support(quantized.model, options.quantization.targets_mediapipe);
  write_tflite(std::exchange(quantized.model, {}), file);
  quantize::check_file_size(file.size(), options.quantization.max_bytes);
  reporter.poll();
  const ModelFile written = read_tflite(file.read_back());
  const exporter::OutputDifference difference =
      exporter::compare_with_float(written, std::move(quantized.reference), options.quantization.threads);
  check_difference(options, quantized.mode, difference);
  reporter.poll();
  const inspect::RunsOn runs_on =
      inspect::where_it_runs(written, path, options.quantization.targets_mediapipe,
                             inspect::rows_of(options.quantization), reporter);
  const Tensor& input = written.graphs[0].tensors[written.graphs[0].inputs[0]];
  return {.path = std::move(path),
          .bytes = file.size(),
          .task = model.manifest.task,
          .architecture = model.manifest.architecture,
          .input_shape = input.signature.value_or(input.shape),
          .max_length = input.signature ? model.manifest.max_length
                                        : std::min(model.manifest.max_length, input.shape[-1]),
          .difference = difference,
          .findings = quantized.findings,
          .runs_on = runs_on};
}

ExportResult export_file(const ExportOptions& options, Reporter& reporter) {
  io::protect_inputs(options.output, options.quantization.data_files());
  io::protect_inputs(options.output, {options.labels_file});
  OutputFile file(options.output);
  exporter::ExportedModel model = convert_checkpoint(options, exporter::Layout::File, reporter);
  ExportResult result = write_and_check(options, model, file, options.output, reporter);
  file.commit();
  return result;
}

ExportResult export_folder(const ExportOptions& options, Reporter& reporter) {
  io::OutputFolder::check_path(options.output);
  io::OutputFolder folder(options.output);
  OutputFile& file = folder.add(kFolderModelName);
  exporter::ExportedModel model = convert_checkpoint(options, exporter::Layout::Folder, reporter);
  ExportResult result = write_and_check(options, model, file, folder.path_of(kFolderModelName), reporter);
  if (!options.quantization.trim_vocabulary.empty()) {
    reporter.warn(
        "the folder gets no tokenizer files, since their ids are not the trimmed model's; its tokenizer is "
        "inside model.tflite");
    std::erase_if(model.companions, [](const NamedBytes& each) { return each.name != "config.json"; });
  }
  for (const NamedBytes& companion : model.companions) {
    io::protect_inputs(folder.path_of(companion.name), options.quantization.data_files());
    io::protect_inputs(folder.path_of(companion.name), model.amended_files);
    folder.add(companion.name).write(companion.bytes.view());
  }
  folder.commit();
  return result;
}

}  // namespace

ExportResult export_model(const ExportOptions& options, Reporter& reporter) {
  check_export_options(options);
  return utf8::fold_case(options.output).ends_with(".tflite") ? export_file(options, reporter)
                                                              : export_folder(options, reporter);
}

std::optional<Task> parse_export_task(const std::string& name) {
  if (name == "auto") return std::nullopt;
  if (io::is_one_of(name, {"default", "sentence-similarity", "image-feature-extraction"}))
    return Task::FeatureExtraction;
  if (io::is_one_of(name, {"sequence-classification", "sentiment-analysis", "zero-shot-classification",
                           "text-ranking"}))
    return Task::TextClassification;
  if (name == "ner") return Task::TokenClassification;
  if (name == "masked-lm") return Task::FillMask;
  if (const std::optional<Task> task = task_named(name); task && task != Task::Unknown) return task;
  fail(ErrorCode::Usage,
       "\"{}\" is not a task that textlite exports; use feature-extraction, text-classification, "
       "token-classification, question-answering, fill-mask, multiple-choice or image-classification",
       name);
}

Pooling parse_pooling(const std::string& name) {
  if (const std::optional<Pooling> pooling = exporter::pooling_named(name)) return *pooling;
  fail(ErrorCode::Usage,
       "\"{}\" is not a pooling; use mean, cls, lasttoken, max, weightedmean or mean_sqrt_len_tokens", name);
}

std::string to_json(const ExportResult& result) {
  io::JsonWriter json;
  json.begin_object().field("output", result.path).field("bytes", result.bytes);
  json.field("task", name_of(result.task)).field("architecture", result.architecture);
  json.key("input_shape").array(result.input_shape).field("max_difference", result.difference.largest);
  add_findings(json, result.findings);
  result.runs_on.add_to(json);
  return json.end_object().text();
}

}  // namespace textlite::jobs

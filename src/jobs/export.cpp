#include "jobs/export.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "export/convert.h"
#include "jobs/mediapipe_support.h"
#include "jobs/output_folder.h"
#include "tflite/reader.h"
#include "write/tflite_writer.h"

namespace textlite::jobs {
namespace {

constexpr double kFloatTolerance = 1e-4;
constexpr char kFolderModelName[] = "model.tflite";

/// A model that is ready to be written.
struct FinishedExport {
  Quantized quantized;
  Manifest manifest;
  std::vector<NamedBytes> companions;
};

/// A folder's path is not recorded: it would tell of the machine, and make the bytes depend on it.
std::string recorded_source(const std::string& model) {
  struct stat status {};
  return stat(model.c_str(), &status) == 0 ? std::string() : model;
}

exporter::ExportedModel convert_naming_errors(const Checkpoint& checkpoint, const exporter::Request& request,
                                              Reporter& reporter) {
  try {
    return exporter::convert(checkpoint, request, reporter);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(checkpoint.name()) != std::string_view::npos) throw;
    fail(error.code(), "{}: {}", checkpoint.name(), error.what());
  }
}

FinishedExport convert_and_quantize(const ExportOptions& options, exporter::Layout layout,
                                    Reporter& reporter) {
  exporter::Request request = options.request;
  request.layout = layout;
  request.source = recorded_source(options.model.name);
  request.fix_length = options.quantization.fixes_shapes();
  const Checkpoint checkpoint(options.model, reporter);
  exporter::ExportedModel model = convert_naming_errors(checkpoint, request, reporter);

  Quantized quantized = apply_quantization(model.file, options.quantization, reporter);
  // Trimming the vocabulary changes the tokenizer, so the manifest is taken from the result.
  Manifest manifest = read_manifest(quantized.model).value_or(model.manifest);
  if (layout == exporter::Layout::File) {
    if (model.tokenizer && !options.quantization.trim_vocabulary.empty())
      model.tokenizer = parse_tokenizer(manifest.tokenizer);
    add_mediapipe_support(manifest, model.tokenizer ? &*model.tokenizer : nullptr, quantized.model, reporter);
  } else if (!options.quantization.trim_vocabulary.empty()) {
    reporter.warn(
        "the folder gets no tokenizer files, since their ids are not the trimmed model's; its tokenizer is "
        "inside model.tflite");
    std::erase_if(model.companions, [](const NamedBytes& file) { return file.name != "config.json"; });
  }
  return {std::move(quantized), std::move(manifest), std::move(model.companions)};
}

void check_difference(const ExportOptions& options, const OutputDifference& difference) {
  if (!options.tolerance && options.quantization.mode != quantize::Mode::None) return;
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

ExportResult write_and_check(const ExportOptions& options, const FinishedExport& finished, OutputFile& file,
                             std::string path) {
  write_tflite(finished.quantized.model, file);
  const ModelFile written = read_tflite(file.read_back());
  const OutputDifference difference =
      compare_with_float(written, finished.quantized.reference, options.quantization.threads);
  check_difference(options, difference);
  const Tensor& input = written.graphs[0].tensors[written.graphs[0].inputs[0]];
  return {.path = std::move(path),
          .bytes = file.size(),
          .task = finished.manifest.task,
          .architecture = finished.manifest.architecture,
          .input_shape = input.signature.value_or(input.shape),
          .max_length = input.signature ? finished.manifest.max_length
                                        : std::min(finished.manifest.max_length, input.shape[-1]),
          .difference = difference,
          .findings = finished.quantized.findings};
}

ExportResult export_file(const ExportOptions& options, Reporter& reporter) {
  OutputFile file(options.output);
  const FinishedExport finished = convert_and_quantize(options, exporter::Layout::File, reporter);
  ExportResult result = write_and_check(options, finished, file, options.output);
  file.commit();
  return result;
}

ExportResult export_folder(const ExportOptions& options, Reporter& reporter) {
  OutputFolder::check_path(options.output);
  const FinishedExport finished = convert_and_quantize(options, exporter::Layout::Folder, reporter);
  OutputFolder folder(options.output);
  ExportResult result =
      write_and_check(options, finished, folder.add(kFolderModelName), folder.path_of(kFolderModelName));
  for (const NamedBytes& companion : finished.companions)
    folder.add(companion.name).write(companion.bytes.view());
  folder.commit();
  return result;
}

}  // namespace

ExportResult export_model(const ExportOptions& options, Reporter& reporter) {
  check_quantization_options(options.quantization);
  return utf8::fold_case(options.output).ends_with(".tflite") ? export_file(options, reporter)
                                                              : export_folder(options, reporter);
}

}  // namespace textlite::jobs

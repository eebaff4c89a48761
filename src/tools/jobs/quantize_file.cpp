#include "tools/jobs/quantize_file.h"

#include "android/tools/inspection.h"
#include "android/tools/quantization.h"
#include "device/base/error.h"
#include "device/tflite/reader.h"
#include "tools/io/file_system.h"
#include "tools/mediapipe/support.h"
#include "tools/write/tflite_writer.h"

namespace textlite::jobs {
namespace {

QuantizedFile quantize_tflite(const QuantizeFileOptions& options, Reporter& reporter) {
  const quantize::QuantizationOptions& quantization = options.quantization;
  io::require_usage(!options.bits && !options.prune,
                    "--bits and --prune are for Android's annotator; a .tflite file takes --quantize");
  io::require_usage(quantization.mode != quantize::Mode::None || !quantization.trim_vocabulary.empty() ||
                        quantization.max_bytes,
                    "there is nothing to do; give --quantize MODE, such as int8-dynamic");
  check_quantization_options(quantization);
  const Bytes bytes = io::read_model_to_rewrite(options.input, options.output);
  OutputFile file(options.output);
  quantize::Quantized quantized = in_context(
      options.input, [&] { return apply_quantization(read_tflite(bytes), quantization, reporter); });
  in_context(options.input,
             [&] { mediapipe::add_support(quantized.model, options.quantization.targets_mediapipe); });
  write_tflite(quantized.model, file);
  quantize::check_file_size(file.size(), quantization.max_bytes);
  const ModelFile written = in_context(options.output, [&] { return read_tflite(file.read_back()); });
  const inspect::RunsOn runs_on =
      inspect::where_it_runs(written, options.output, options.quantization.targets_mediapipe,
                             inspect::rows_of(quantization), reporter);
  reporter.poll();
  file.commit();
  return {options.output, quantized.mode, bytes.size(), file.size(), std::move(quantized.findings), runs_on};
}

QuantizedFile quantize_android(const QuantizeFileOptions& options, Reporter& reporter) {
  io::require_usage(!options.quantization.max_bytes,
                    "--max-size is for .tflite files, not for Android's models");
  const Bytes bytes = io::read_model_to_rewrite(options.input, options.output);
  OutputFile file(options.output);
  android::ShrunkModel shrunk = android::quantize_android_model(
      bytes, options.input, options.quantization,
      {options.has_mode, options.bits, options.prune, options.quantization.targets_mediapipe}, reporter);
  file.write(shrunk.file.view());
  reporter.poll();
  file.commit();
  return {options.output, options.has_mode ? std::optional(options.quantization.mode) : std::nullopt,
          bytes.size(), file.size(), std::move(shrunk.findings)};
}

}  // namespace

QuantizedFile quantize_file(const QuantizeFileOptions& options, Reporter& reporter) {
  io::protect_inputs(options.output, options.quantization.data_files());
  return android::is_android_model(options.input) ? quantize_android(options, reporter)
                                                  : quantize_tflite(options, reporter);
}

std::string to_json(const QuantizedFile& result) {
  io::JsonWriter json;
  json.begin_object().field("output", result.output);
  if (result.mode) json.field("quantize", name_of(*result.mode));
  json.field("bytes", result.bytes).field("input_bytes", result.input_bytes);
  add_findings(json, result.findings);
  if (result.runs_on) result.runs_on->add_to(json);
  return json.end_object().text();
}

}  // namespace textlite::jobs

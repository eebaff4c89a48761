#include "tools/quantize/quantization.h"

#include <unistd.h>

#include "device/base/error.h"
#include "tools/quantize/float_model.h"
#include "tools/quantize/held_out.h"
#include "tools/quantize/integer/static_quantization.h"
#include "tools/quantize/mixed_precision.h"
#include "tools/quantize/quantization_check.h"
#include "tools/quantize/trim_model.h"
#include "tools/quantize/weight_only.h"

namespace textlite::quantize {
namespace {

void require_data_file(const std::string& path, const io::ReadOptions& options, std::string_view role) {
  if (path.empty() || options.content_of(path) || path == "-" || access(path.c_str(), R_OK) == 0) return;
  fail(ErrorCode::BadInput,
       "cannot read the {} {}: there is no such file or folder; check the path (save a hub data set as CSV "
       "or JSON Lines first)",
       role, path);
}

Finding vocabulary_finding(const TrimmedModel& trimmed) {
  io::JsonWriter json;
  json.begin_object().field("tokens", trimmed.tokens).field("tokens_before", trimmed.tokens_before);
  return {"vocabulary", json.end_object().text(), "vocabulary",
          fmt::format("{} tokens, from {}", trimmed.tokens, trimmed.tokens_before)};
}

void quantize_in_one_mode(Quantized& result, const QuantizationOptions& options, const RowSplit& rows,
                          Reporter& reporter) {
  const std::vector<CalibrationSet> calibration = calibration_by_graph(result.reference, rows.calibration);
  ThreadPool threads(options.threads);
  if (is_static(options.mode)) {
    result.model =
        quantize_statically(result.reference, options, calibration, result.findings, threads, reporter);
    reporter.note(
        fmt::format("{} is for integer accelerators; on a CPU, choose int8-dynamic", name_of(options.mode)));
  } else {
    result.model = quantize_weights(result.reference, options.mode, calibration, threads, reporter);
  }
}

}  // namespace

void check_quantization_options(const QuantizationOptions& options) {
  io::require_between("--num-calibration-samples", options.calibration_samples, 1, 1e6);
  const bool calibrated = is_static(options.mode);
  io::require_usage(calibrated || !options.fallback_to_float,
                    "--fallback-to-float needs --quantize int8 or int8x16");
  io::require_usage(
      calibrated || (options.inputs_type == DType::Float32 && options.outputs_type == DType::Float32),
      "--inputs-type and --outputs-type need --quantize int8 or int8x16");
  io::require_usage(options.mode != Mode::Auto || !options.data.empty(),
                    "--quantize auto needs --data FILE, the rows to search on");
  io::require_usage(options.max_drop.value_or(kAnyLoss) >= kUsualDisagreement || !options.data.empty(),
                    "a --max-drop below 10 needs --data FILE, the rows to measure it on");
  io::require_usage(options.data.empty() || options.mode != Mode::None || !options.trim_vocabulary.empty(),
                    "--data measures what quantizing costs, so it needs --quantize MODE");
  require_data_file(options.calibration_dataset, options.columns, "calibration set");
  require_data_file(options.data, options.columns, "data file");
  require_data_file(options.trim_vocabulary, options.columns, "corpus");
}

Quantized apply_quantization(const ModelFile& model, const QuantizationOptions& options, Reporter& reporter) {
  Quantized result{model, model};
  if (options.mode == Mode::None && options.trim_vocabulary.empty()) {
    if (!options.calibration_dataset.empty())
      reporter.warn("the calibration set is not used without --quantize");
    return result;
  }
  const ModelFile original = result.model = result.reference = prepared_float_model(model);
  RowSplit rows = split_rows(original, options, reporter);
  std::optional<TrimmedModel> trimmed;
  if (!options.trim_vocabulary.empty()) {
    trimmed = trim_vocabulary(original, std::move(rows.corpus), rows.held_out_corpus);
    result.model = result.reference = trimmed->model;
    result.findings.push_back(vocabulary_finding(*trimmed));
  }
  if (options.mode == Mode::Auto) {
    result.model = search_within_budget(original, result.reference, options, rows, result.findings, reporter);
  } else {
    if (options.mode != Mode::None) quantize_in_one_mode(result, options, rows, reporter);
    result.findings.push_back(check_quantized(original, result.model, options, rows.held_out, reporter));
  }
  if (trimmed) {
    trimmed->finish(result.model);
    trimmed->finish(result.reference);
  }
  return result;
}

Finding finding_of_counts(std::string key, std::string label, const std::map<std::string, int>& counts) {
  io::JsonWriter json;
  json.begin_object();
  std::string text;
  for (const auto& [name, count] : counts) {
    json.field(name, count);
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, name);
  }
  return {std::move(key), json.end_object().text(), std::move(label), text.empty() ? "nothing" : text};
}

void add_findings(io::JsonWriter& json, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) json.key(finding.key).raw(finding.json);
}

}  // namespace textlite::quantize

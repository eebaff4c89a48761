#include "tools/quantize/quantization.h"

#include <unistd.h>

#include "device/base/error.h"
#include "tools/quantize/budget_search.h"
#include "tools/quantize/quantization_check.h"
#include "tools/quantize/quantize.h"
#include "tools/quantize/trim_model.h"

namespace textlite::quantize {
namespace {

void require_data_file(const std::string& path, std::string_view role) {
  if (path.empty() || path == "-" || access(path.c_str(), R_OK) == 0) return;
  fail(ErrorCode::BadInput,
       "cannot read the {} {}: there is no such file or folder; check the path (save a hub data set as CSV "
       "or JSON Lines first)",
       role, path);
}

bool uses_calibration(Mode mode) { return is_static(mode) || mode == Mode::Int4 || mode == Mode::Auto; }

void add_operator_findings(const Result& result, const QuantizationOptions& options,
                           std::vector<Finding>& findings) {
  if (result.int16_operators > 0) {
    const std::string count = std::to_string(result.int16_operators);
    findings.push_back({"int16_operators", count, "in int16", count + " sensitive operators"});
  }
  if (!options.fallback_to_float) return;
  io::JsonWriter json;
  json.begin_object();
  std::string text;
  for (const auto& [name, count] : result.float_operators) {
    json.field(name, count);
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, name);
  }
  findings.push_back(
      {"float_operators", json.end_object().text(), "kept in float", text.empty() ? "nothing" : text});
}

void trim_to_corpus(Quantized& result, const QuantizationOptions& options) {
  io::Reader reader(options.trim_vocabulary, {.pair = io::Need::IfPresent}, options.columns);
  std::vector<std::string> corpus;
  for (io::Row row; reader.next(row);) {
    if (!row.text.empty()) corpus.push_back(row.text);
    if (row.pair) corpus.push_back(*row.pair);
  }
  if (corpus.empty()) {
    fail(ErrorCode::BadInput, "the corpus {} is empty; give texts like those that the model will read",
         options.trim_vocabulary);
  }
  const TrimmedModel trimmed = trim_vocabulary(result.reference, std::move(corpus));
  result.model = result.reference = trimmed.model;
  io::JsonWriter json;
  json.begin_object()
      .field("tokens", trimmed.tokens)
      .field("tokens_before", trimmed.tokens_before)
      .end_object();
  result.findings.push_back({"vocabulary", json.text(), "vocabulary",
                             fmt::format("{} tokens, from {}", trimmed.tokens, trimmed.tokens_before)});
}

void quantize_in_one_mode(Quantized& result, const QuantizationOptions& options, Reporter& reporter) {
  Options settings{options.mode, options.fallback_to_float, options.inputs_type, options.outputs_type};
  if (uses_calibration(options.mode) && !options.calibration_dataset.empty()) {
    const auto count = static_cast<size_t>(options.calibration_samples);
    settings.calibration = read_calibration(
        result.reference, {options.calibration_dataset, options.columns, io::Need::No, count}, reporter);
  }
  ThreadPool threads(options.threads);
  Result quantized = quantize_model(result.reference, settings, threads, reporter);
  add_operator_findings(quantized, options, result.findings);
  result.model = std::move(quantized.model);
  if (is_static(options.mode)) {
    reporter.note(
        fmt::format("{} is for integer accelerators; on a CPU, choose int8-dynamic", name_of(options.mode)));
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
  io::require_usage(!options.max_drop || !options.data.empty(),
                    "--max-drop needs --data FILE, the rows to measure it on");
  io::require_usage(options.data.empty() || options.mode != Mode::None || !options.trim_vocabulary.empty(),
                    "--data measures what quantizing costs, so it needs --quantize MODE");
  require_data_file(options.calibration_dataset, "calibration set");
  require_data_file(options.data, "data file");
  require_data_file(options.trim_vocabulary, "corpus");
}

Quantized apply_quantization(const ModelFile& model, const QuantizationOptions& options, Reporter& reporter) {
  Quantized result{model, model};
  if (options.mode == Mode::None && !options.calibration_dataset.empty()) {
    reporter.warn("the calibration set is not used without --quantize");
  }
  if (options.mode == Mode::None && options.trim_vocabulary.empty()) return result;
  require_float_model(model);
  if (!options.trim_vocabulary.empty()) trim_to_corpus(result, options);

  if (options.mode == Mode::Auto) {
    const Quantized found = search_within_budget(model, result.reference, options, reporter);
    result.model = found.model;
    result.findings.insert(result.findings.end(), found.findings.begin(), found.findings.end());
    return result;
  }
  if (options.mode != Mode::None) quantize_in_one_mode(result, options, reporter);
  if (std::optional<Finding> agreement = check_quantized(model, result.model, options, reporter)) {
    result.findings.push_back(*std::move(agreement));
  }
  return result;
}

void add_findings(io::JsonWriter& json, const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) json.key(finding.key).raw(finding.json);
}

}  // namespace textlite::quantize

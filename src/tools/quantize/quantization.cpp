#include "tools/quantize/quantization.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/base/utf8.h"
#include "tools/quantize/accuracy_loss.h"
#include "tools/quantize/calibration.h"
#include "tools/quantize/input_set.h"
#include "tools/quantize/integer/static_quantization.h"
#include "tools/quantize/layers.h"
#include "tools/quantize/mixed_precision.h"
#include "tools/quantize/size_limit.h"
#include "tools/quantize/trim_vocabulary.h"
#include "tools/quantize/weight_only.h"

namespace textlite::quantize {
namespace {

constexpr std::array<std::string_view, 7> kModeNames = {"float32", "fp16", "int8-dynamic", "int8",
                                                        "int8x16", "int4", "auto"};

/// Fewer rows than this give no percentage, unless the user chose them.
constexpr size_t kRowsForPercentage = 100;
/// A smoke test runs this many only if the first few leave a doubt.
constexpr size_t kAllBuiltInRows = 40;

std::string cure_for(const QuantizationOptions& options) {
  if (!options.trim_vocabulary.empty()) return "trim to a larger corpus";
  if (options.fixes_shapes())
    return "calibrate on typical inputs, add --fallback-to-float, or use int8-dynamic";
  if (is_static(options.mode)) return "calibrate on typical inputs, or use int8-dynamic";
  if (options.mode == Mode::Int4) return "give --calibration-dataset, or use auto or int8-dynamic";
  return options.mode == Mode::Fp16 ? "keep the float model" : "use fp16";
}

[[noreturn]] void refuse_loss(const AccuracyLoss& loss, std::string_view measured,
                              const QuantizationOptions& options) {
  const double disagreement = 100 * (1 - loss.agreement.value);
  double needed = std::max(loss.drop(), disagreement > kUsualDisagreement ? disagreement : 0);
  needed = needed < kAnyLoss ? std::ceil(10 * needed - 1e-6) / 10 : kAnyLoss;
  fail(ErrorCode::CheckFailed,
       "the result differs too much from the float model, so nothing was written: {}; {}; {}or accept the "
       "loss with --max-drop {}",
       measured, cure_for(options), options.data.empty() ? "measure on your own rows with --data FILE; " : "",
       needed);
}

/// Measures the agreement with the float model on the held-out rows. Where there are none it runs a smoke
/// test on built-in inputs, which gives no figure. Throws ErrorCode::CheckFailed if the loss is too great, or
/// if nothing can be checked, unless `--max-drop` accepts that.
Finding check_quantized(const ModelFile& original, const ModelFile& quantized,
                        const QuantizationOptions& options, const InputSet& held_out, Reporter& reporter) {
  InputSet inputs = held_out.size() == 0 ? built_in_inputs(original) : held_out;
  // Only one model is loaded at a time, which halves the peak of memory.
  const auto answers_of = [&](const ModelFile& file) {
    return answer_all(file, inputs, options.threads, reporter);
  };
  ModelAnswers reference;
  try {
    if (inputs.size() == 0) fail(ErrorCode::BadInput, "no input can be made up for it");
    reference = answers_of(original);
  } catch (const Error& error) {
    if (!options.data.empty()) throw;
    if (options.max_drop >= kAnyLoss)
      return {"checked", "false", "check", fmt::format("none: {}", error.what())};
    fail(ErrorCode::CheckFailed,
         "the result cannot be compared with the float model, so nothing was written: {}; give rows that it "
         "takes with --data FILE, or write it unchecked with --max-drop 100",
         error.what());
  }
  const Description model = describe(original);
  AccuracyLoss loss = measure_loss(model, reference, answers_of(quantized));
  if (held_out.size() == 0 && !is_acceptable(loss, options.max_drop)) {
    inputs = built_in_inputs(original, kAllBuiltInRows);
    reference = answers_of(original);
    loss = measure_loss(model, reference, answers_of(quantized));
  }
  Finding finding = finding_of(loss, "agreement", "agreement with float", inputs.source);
  const bool is_small = options.data.empty() && loss.rows < kRowsForPercentage;
  if (is_small) {
    finding.text =
        loss.agreement.measure == evaluate::kCosineMeasure
            ? fmt::format("mean cosine {:.3f} on {} {}", loss.agreement.value, loss.rows, inputs.source)
            : fmt::format("{} of {} {} changed their answer", loss.changed.size(), loss.rows, inputs.source);
  }
  if (!is_acceptable(loss, options.max_drop)) refuse_loss(loss, finding.text, options);
  if (is_small) finding.text += "; --data FILE measures the loss";
  if (held_out.size() > 0) return finding;
  io::JsonWriter json;
  json.begin_object().field("rows", loss.rows).field("changed", loss.changed.size());
  return {"smoke_test", json.field("measure", loss.agreement.measure).end_object().text(), "smoke test",
          finding.text};
}

void require_data_file(const std::string& path, const io::ReadOptions& options, std::string_view role) {
  if (path.empty() || options.content_of(path) || path == "-" || path_exists(path)) return;
  fail(ErrorCode::BadInput,
       "cannot read the {} {}: there is no such file or folder; check the path (save a hub data set as CSV "
       "or JSON Lines first)",
       role, path);
}

}  // namespace

std::string_view name_of(Mode mode) { return kModeNames.at(static_cast<size_t>(mode)); }

Mode parse_mode(std::string_view name) {
  std::string spelling = utf8::fold_case(name);
  std::ranges::replace(spelling, '_', '-');
  const auto found = std::ranges::find(kModeNames, spelling);
  if (found != kModeNames.end()) return static_cast<Mode>(found - kModeNames.begin());
  fail(ErrorCode::Usage, "\"{}\" is not a mode; choose fp16, int8-dynamic, int8, int8x16, int4 or auto",
       name);
}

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
  io::require_usage(options.data.empty() || options.mode != Mode::None || !options.trim_vocabulary.empty() ||
                        options.max_bytes,
                    "--data measures what quantizing costs, so it needs --quantize MODE");
  io::require_usage(
      !options.max_bytes || (!calibrated && options.mode != Mode::Auto),
      "--max-size chooses among float32, fp16, int8-dynamic and int4; give one of those, or no --quantize");
  require_data_file(options.calibration_dataset, options.columns, "calibration set");
  require_data_file(options.data, options.columns, "data file");
  require_data_file(options.trim_vocabulary, options.columns, "corpus");
}

void check_file_size(size_t bytes, std::optional<int64_t> max_bytes) {
  if (max_bytes && std::cmp_greater(bytes, *max_bytes))
    fail(ErrorCode::BadInput, "the smallest model takes {} bytes; give a --max-size of at least that", bytes);
}

Quantized apply_quantization(const ModelFile& model, const QuantizationOptions& given, Reporter& reporter) {
  QuantizationOptions options = given;
  Quantized result{.model = model, .reference = model, .mode = options.mode};
  if (options.mode == Mode::None && options.trim_vocabulary.empty() && !options.max_bytes) {
    if (!options.calibration_dataset.empty())
      reporter.warn("the calibration set is not used without --quantize");
    return result;
  }
  const ModelFile original = result.model = result.reference = prepared_float_model(model);
  if (options.max_bytes && options.mode == Mode::None)
    options.mode = Mode::Int4;  // so that calibration is read
  RowSplit rows = split_rows(original, options, reporter);
  std::optional<size_t> tokens;
  if (options.max_bytes) {
    const SizeChoice choice = choose_for_size(original, given, rows, reporter);
    result.mode = options.mode = choice.mode;
    tokens = choice.tokens;
    const std::string name(name_of(choice.mode));
    result.findings.push_back({"chosen_mode", '"' + name + '"', "to fit the size", name});
  }
  std::optional<TrimmedModel> trimmed;
  if (!options.trim_vocabulary.empty()) {
    trimmed = trim_vocabulary(original, std::move(rows.corpus), rows.held_out_corpus, tokens);
    result.model = result.reference = trimmed->model;
    io::JsonWriter json;
    json.begin_object().field("tokens", trimmed->tokens).field("tokens_before", trimmed->tokens_before);
    result.findings.push_back({"vocabulary", json.end_object().text(), "vocabulary",
                               fmt::format("{} tokens, from {}", trimmed->tokens, trimmed->tokens_before)});
  }
  if (options.mode == Mode::Auto) {
    result.model = search_within_budget(original, result.reference, options, rows, result.findings, reporter);
  } else {
    const std::vector<CalibrationSet> calibration = calibration_by_graph(result.reference, rows.calibration);
    if (is_static(options.mode)) {
      result.model = quantize_statically(result.reference, options, calibration, result.findings, reporter);
    } else if (options.mode != Mode::None) {
      result.model = quantize_weights(result.reference, options, calibration, reporter);
    }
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

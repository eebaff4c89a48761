#include "tools/quantize/quantization_check.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"

namespace textlite::quantize {
namespace {

/// Fewer rows than this give no percentage, unless the user chose them.
constexpr size_t kRowsForPercentage = 100;
/// A smoke test runs this many only if the first few leave a doubt.
constexpr size_t kAllBuiltInRows = 40;

/// Only one model is loaded at a time, which halves the peak of memory.
template <typename Action>
auto with_session(const ModelFile& file, int threads, Action action) {
  Session session{Model(file), threads};
  return action(session);
}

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

}  // namespace

bool is_acceptable(const AccuracyLoss& loss, std::optional<double> max_drop) {
  constexpr double kRounding = 1e-9;
  if (max_drop >= kAnyLoss) return true;
  return 100 * (1 - loss.agreement.value) <= std::max(kUsualDisagreement, max_drop.value_or(0)) + kRounding &&
         loss.drop() <= max_drop.value_or(kAnyLoss) + kRounding;
}

Finding finding_of(const AccuracyLoss& loss, std::string key, std::string label, std::string_view rows) {
  io::JsonWriter json;
  loss.add_to(json.begin_object());
  json.field("data", rows).end_object();
  return {std::move(key), json.text(), std::move(label), fmt::format("{}, on {}", loss.text(), rows)};
}

Finding check_quantized(const ModelFile& original, const ModelFile& quantized,
                        const QuantizationOptions& options, const InputSet& held_out, Reporter& reporter) {
  InputSet inputs = held_out.size() == 0 ? built_in_inputs(original) : held_out;
  const auto answers = [&](Session& session) { return answer_all(session, inputs, reporter); };
  ModelAnswers reference;
  try {
    if (inputs.size() == 0) fail(ErrorCode::BadInput, "no input can be made up for it");
    reference = with_session(original, options.threads, answers);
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
  AccuracyLoss loss = measure_loss(model, reference, with_session(quantized, options.threads, answers));
  if (held_out.size() == 0 && !is_acceptable(loss, options.max_drop)) {
    inputs = built_in_inputs(original, kAllBuiltInRows);
    reference = with_session(original, options.threads, answers);
    loss = measure_loss(model, reference, with_session(quantized, options.threads, answers));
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

}  // namespace textlite::quantize

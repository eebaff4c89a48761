#include "tools/quantize/quantization_check.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "device/base/error.h"
#include "device/tasks/values.h"
#include "tools/evaluate/examples.h"

namespace textlite::quantize {
namespace {

constexpr size_t kCheckedRows = 2000;
constexpr size_t kCheckedCalibrationRows = 32;
constexpr size_t kRowsForOutputError = 16;

// Answers alone cannot tell ruin from a model whose scores are nearly tied, so the outputs must be far off
// too.
constexpr double kDoubtfulAgreement = 0.9;
constexpr double kRuinedAgreement = 0.75;
constexpr double kRuinedOutputError = 0.7;
constexpr double kCollapsedOutputError = 0.35;
constexpr size_t kFewestRowsToCollapse = 8;

InputSet inputs_to_check_on(const ModelFile& file, const Preprocessor& model,
                            const QuantizationOptions& options, Reporter& reporter) {
  if (!options.data.empty()) {
    return read_input_set(file, {options.data, options.columns, io::Need::IfPresent, kCheckedRows}, reporter);
  }
  // The built-in sentences are English, which a trimmed vocabulary may no longer know.
  const bool takes_plain_text =
      evaluate::needs_of(model.description(), io::Need::No).input == io::Input::Text;
  const bool uses_corpus = options.calibration_dataset.empty() && takes_plain_text;
  const std::string& path = uses_corpus ? options.trim_vocabulary : options.calibration_dataset;
  // A pipe cannot be read a second time.
  if (path.empty() || path == "-" || std::filesystem::is_fifo(path)) return built_in_inputs(model);
  Reporter silent;  // calibration has already warned about this file
  return read_input_set(file, {path, options.columns, io::Need::No, kCheckedCalibrationRows}, silent);
}

std::vector<float> outputs_of(Session& session, const InputSet& inputs) {
  std::vector<float> all;
  for (size_t row = 0; row < std::min(inputs.size(), kRowsForOutputError); ++row) {
    const Prediction raw =
        session.predict(example_for(session.model().description(), inputs, row), {.raw = true});
    for (const TensorValue& output : raw.outputs.at(0)) {
      if (output.type == DType::String) continue;
      const std::vector<float> values = real_values(output.view(), output.quantization);
      all.insert(all.end(), values.begin(), values.end());
    }
  }
  return all;
}

/// The length of the difference, as a share of the reference's.
double output_error(const std::vector<float>& reference, const std::vector<float>& other) {
  if (reference.size() != other.size()) return 0;  // a trimmed decoder
  // An int8 softmax counts in steps of 1/256, which flattens small probabilities without being ruin.
  const bool are_probabilities =
      std::all_of(reference.begin(), reference.end(), [](float value) { return value >= 0 && value <= 1; });
  const double allowance = are_probabilities ? 1.0 / 256 : 0;
  double noise = 0;
  double signal = 0;
  for (size_t index = 0; index < reference.size(); ++index) {
    noise += std::pow(std::max(std::abs(other[index] - reference[index]) - allowance, 0.0), 2);
    signal += std::pow(reference[index], 2);
  }
  return std::isfinite(noise) ? std::sqrt(noise / std::max(signal, 1e-30)) : INFINITY;
}

bool gives_one_answer(const Description& model, const ModelAnswers& trial) {
  const std::vector<Prediction>& answers = trial.predictions;
  return answers.size() >= kFewestRowsToCollapse &&
         std::all_of(answers.begin(), answers.end(), [&](const Prediction& answer) {
           return evaluate::agreement_of(model, answers[0], answer) > 0.999;
         });
}

std::string cure_for(const QuantizationOptions& options) {
  if (options.fixes_shapes())
    return "calibrate on typical inputs, add --fallback-to-float, or use int8-dynamic";
  if (is_static(options.mode)) return "calibrate on typical inputs, or use int8-dynamic";
  if (!options.trim_vocabulary.empty()) return "trim to a larger corpus, or use a wider mode";
  return options.mode == Mode::Int4 ? "give --calibration-dataset, or use auto or int8-dynamic"
                                    : "use fp16, or keep the float model";
}

/// Only one model is loaded at a time, which halves the peak of memory.
template <typename Action>
auto with_session(const ModelFile& file, int threads, Action action) {
  Session session{Model(file), threads};
  return action(session);
}

}  // namespace

Finding finding_of(const AccuracyLoss& loss, std::string key, std::string label, std::string_view rows) {
  io::JsonWriter json;
  loss.add_to(json.begin_object());
  json.field("data", rows).end_object();
  return {std::move(key), json.text(), std::move(label), fmt::format("{}, on {}", loss.text(), rows)};
}

std::optional<Finding> check_quantized(const ModelFile& original, const ModelFile& quantized,
                                       const QuantizationOptions& options, Reporter& reporter) {
  const Preprocessor preprocessor(original);
  const Description& model = preprocessor.description();
  const InputSet inputs = inputs_to_check_on(original, preprocessor, options, reporter);
  const auto try_out = [&](Session& session) { return answer_all(session, inputs, reporter); };
  ModelAnswers reference;
  try {
    if (inputs.size() == 0) fail(ErrorCode::BadInput, "no input can be made up for it; give --data");
    reference = with_session(original, options.threads, try_out);
  } catch (const Error& error) {
    if (!options.data.empty()) throw;
    reporter.warn(fmt::format("the result was not compared with the float model: {}", error.what()));
    return std::nullopt;
  }
  const ModelAnswers trial = with_session(quantized, options.threads, try_out);
  const AccuracyLoss loss = measure_loss(model, reference, trial);

  if (!(loss.agreement.value >= kDoubtfulAgreement)) {
    const auto outputs = [&](Session& session) { return outputs_of(session, inputs); };
    const std::vector<float> expected = with_session(original, options.threads, outputs);
    const double error = output_error(expected, with_session(quantized, options.threads, outputs));
    const bool collapsed = gives_one_answer(model, trial) && error > kCollapsedOutputError;
    if (collapsed || (!(loss.agreement.value >= kRuinedAgreement) && error > kRuinedOutputError)) {
      fail(ErrorCode::CheckFailed, "{} ruins this model{}: its agreement with float is {}; {}",
           name_of(options.mode), collapsed ? ", which now gives one answer for everything" : "", loss.text(),
           cure_for(options));
    }
    reporter.warn(fmt::format("the agreement with float is low, {}; {}", loss.text(), cure_for(options)));
  }
  if (options.max_drop && loss.drop() > *options.max_drop) {
    fail(ErrorCode::CheckFailed, "{} loses {:.2f} points, more than --max-drop {}: agreement {}; {}",
         name_of(options.mode), loss.drop(), *options.max_drop, loss.text(), cure_for(options));
  }
  return finding_of(loss, "agreement", "agreement with float", inputs.source);
}

}  // namespace textlite::quantize

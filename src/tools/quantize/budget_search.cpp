#include "tools/quantize/budget_search.h"

#include "device/base/error.h"
#include "tools/quantize/mixed_precision.h"
#include "tools/quantize/quantization_check.h"
#include "tools/write/tflite_writer.h"

namespace textlite::quantize {
namespace {

constexpr size_t kMostSearchRows = 2000;
constexpr size_t kFewestSearchRows = 20;

/// Some rows, the float model's answers to them, and the loss on each rung that was tried.
struct Exam {
  InputSet inputs;
  ModelAnswers reference;
  std::map<size_t, AccuracyLoss> losses;
};

class BudgetSearch {
 public:
  BudgetSearch(MixedPrecision& mixtures, int threads, double budget, Reporter& reporter)
      : mixtures_(mixtures), threads_(threads), budget_(budget), reporter_(reporter) {}

  bool passes(Exam& exam, size_t rung) {
    if (!exam.losses.contains(rung)) {
      const ModelFile file = mixtures_.model_at(rung);
      Session session{Model(file), threads_};
      const ModelAnswers answers = answer_all(session, exam.inputs, reporter_);
      const AccuracyLoss& loss = exam.losses[rung] =
          measure_loss(session.model().description(), exam.reference, answers);
      reporter_.note(fmt::format("{} loses {:.2f} points on {} rows", size_at(rung), loss.drop(), loss.rows));
    }
    return exam.losses[rung].drop() <= budget_ + 1e-9;
  }

  /// The lowest rung from `first` up that passes every exam. Steps double until one does, since the low rungs
  /// are both likelier and quicker to run; then they halve.
  size_t lowest_passing(size_t first, std::initializer_list<Exam*> exams) {
    const auto passes_all = [&](size_t rung) {
      return std::all_of(exams.begin(), exams.end(), [&](Exam* exam) { return passes(*exam, rung); });
    };
    const size_t top = mixtures_.rungs() - 1;
    size_t low = std::min(first, top);
    size_t high = low;
    for (size_t step = std::max<size_t>(1, top / 8); !passes_all(high); step *= 2) {
      if (high == top) fail_with_nearest(exams);
      low = high + 1;
      high = std::min(top, high + step);
    }
    while (low < high) {
      const size_t middle = (low + high) / 2;
      if (passes_all(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return high;
  }

 private:
  std::string size_at(size_t rung) {
    return fmt::format("{:.2f} MB", static_cast<double>(tflite_size(mixtures_.model_at(rung))) / 1e6);
  }

  [[noreturn]] void fail_with_nearest(std::initializer_list<Exam*> exams) {
    std::map<size_t, const AccuracyLoss*> worst;
    for (const Exam* exam : exams) {
      for (const auto& [rung, loss] : exam->losses) {
        if (worst[rung] == nullptr || loss.drop() > worst[rung]->drop()) worst[rung] = &loss;
      }
    }
    std::erase_if(worst, [&](const auto& entry) { return entry.second->drop() <= budget_; });
    const auto [rung, nearest] = *std::min_element(
        worst.begin(), worst.end(),
        [](const auto& left, const auto& right) { return left.second->drop() < right.second->drop(); });
    fail(ErrorCode::CheckFailed,
         "no mixture meets the budget of {} points; the nearest is {} and loses {:.3g} points (agreement "
         "{}); raise "
         "--max-drop, or use fp16",
         budget_, size_at(rung), nearest->drop(), nearest->text());
  }

  MixedPrecision& mixtures_;
  int threads_;
  double budget_;
  Reporter& reporter_;
};

Finding mixture_finding(const std::map<DType, int>& mixture) {
  io::JsonWriter json;
  json.begin_object();
  std::string text;
  for (auto entry = mixture.rbegin(); entry != mixture.rend(); ++entry) {
    json.field(name_of(entry->first), entry->second);
    text += fmt::format("{}{} in {}", text.empty() ? "" : ", ", entry->second, name_of(entry->first));
  }
  return {"layers", json.end_object().text(), "layers", text};
}

Finding speed_finding(double chosen, double reference) {
  io::JsonWriter json;
  json.begin_object().field("median_ms", chosen).field("reference_median_ms", reference).end_object();
  return {"speed", json.text(), "speed",
          fmt::format("{:.2f} ms a row, against {:.2f} ms in float", chosen, reference)};
}

std::vector<Calibration> search_calibration(const ModelFile& start, const InputSet& search_rows,
                                            const QuantizationOptions& options, Reporter& reporter) {
  const auto count = static_cast<size_t>(options.calibration_samples);
  if (!options.calibration_dataset.empty()) {
    return read_calibration(start, {options.calibration_dataset, options.columns, io::Need::No, count},
                            reporter);
  }
  const Preprocessor model(start);
  std::vector<Calibration> calibration(start.graphs.size());
  calibration[model.description().graph] = calibration_of(model, search_rows.part(0, count));
  return calibration;
}

}  // namespace

Quantized search_within_budget(const ModelFile& original, const ModelFile& start,
                               const QuantizationOptions& options, Reporter& reporter) {
  const InputSet rows = read_input_set(
      original, {options.data, options.columns, io::Need::IfPresent, kMostSearchRows}, reporter);
  if (rows.size() < kFewestSearchRows) {
    fail(ErrorCode::BadInput,
         "{} has too few rows (only {}) to search on one half and check on the other; give several hundred",
         options.data, rows.size());
  }
  Exam search{rows.part(0, rows.size() / 2)};
  Exam check{rows.part(rows.size() / 2, rows.size())};
  double float_milliseconds = 0;
  {
    Session session{Model(original), options.threads};
    for (Exam* exam : {&search, &check}) exam->reference = answer_all(session, exam->inputs, reporter);
    float_milliseconds = median_milliseconds(session, check.inputs);
  }

  ThreadPool threads(options.threads);
  MixedPrecision mixtures(start, search_calibration(start, search.inputs, options, reporter), threads,
                          reporter);
  BudgetSearch searcher(mixtures, options.threads, options.max_drop.value_or(1), reporter);
  size_t rung = searcher.lowest_passing(0, {&search});
  const bool confirmed = searcher.passes(check, rung);
  if (!confirmed) {
    reporter.warn(
        "the first choice lost too much on the held-out rows, so the search went on with them too; "
        "confirm the result on other data with `textlite compare`");
    rung = searcher.lowest_passing(rung + 1, {&check, &search});
  }

  Quantized result{mixtures.model_at(rung), start};
  Session session{Model(result.model), options.threads};
  answer_all(session, check.inputs.part(0, 1), reporter);  // packs the weights before the timing
  result.findings = {mixture_finding(mixtures.mixture_at(rung)),
                     finding_of(search.losses.at(rung), "search", "search", "the searched half"),
                     finding_of(check.losses.at(rung), "agreement", "agreement with float",
                                confirmed ? "held-out rows that the search never saw"
                                          : "held-out rows that then joined the search"),
                     speed_finding(median_milliseconds(session, check.inputs), float_milliseconds)};
  return result;
}

}  // namespace textlite::quantize

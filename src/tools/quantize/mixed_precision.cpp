#include "tools/quantize/mixed_precision.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "device/base/error.h"
#include "tools/quantize/accuracy_loss.h"
#include "tools/quantize/gptq.h"
#include "tools/quantize/outlier_inputs.h"
#include "tools/quantize/weight_only.h"
#include "tools/write/tflite_writer.h"

namespace textlite::quantize {
namespace {

constexpr size_t kMostSearchRows = 1000;
constexpr size_t kFewestSearchRows = 20;
constexpr int kMostChecks = 4;
constexpr Format kMixedFormats[] = {Format::Int4Wide, Format::Int4, Format::Int8, Format::Float32};
/// Noise is estimated on about this many rows of each matrix.
constexpr int64_t kNoiseRows = 256;

/// Every so many of a matrix's rows.
WeightMatrix sample_rows(const WeightMatrix& weights) {
  std::vector<int32_t> rows;
  for (int64_t row = 0; row < weights.rows; row += std::max<int64_t>(1, weights.rows / kNoiseRows))
    rows.push_back(static_cast<int32_t>(row));
  return weights.select_rows(rows);
}

/// The energy of the error in the layer's output, as a share of the output's own, taking the inputs as
/// independent. Without their energies, they count alike.
double relative_noise(const WeightMatrix& weights, const RoundedWeights& rounded,
                      std::span<const float> energies) {
  std::vector<float> restored(weights.columns);
  double noise = 0;
  double signal = 0;
  for (int64_t row = 0; row < weights.rows; ++row) {
    rounded.restore_row(row, restored);
    for (int64_t column = 0; column < weights.columns; ++column) {
      const double energy = energies.empty() ? 1 : energies[column];
      const double value = weights.row(row)[column];
      noise += energy * (value - restored[column]) * (value - restored[column]);
      signal += energy * value * value;
    }
  }
  return signal > 0 ? noise / signal : 0;
}

/// Mixtures of int4, dynamic int8 and float, from the smallest file up. Each level widens one layer: the one
/// that removes the most noise for each byte that it adds. A search then needs only a few real evaluations.
class MixedPrecision {
 public:
  /// It ends where the weights would be as large as fp16 makes them.
  MixedPrecision(ModelFile model, std::span<const CalibrationSet> calibration, ThreadPool& threads,
                 Reporter& reporter)
      : model_(std::move(model)), threads_(threads) {
    for (Graph& graph : model_.graphs) rewrite_as_fully_connected(graph, true);
    shrink_outlier_inputs(model_, threads);
    layers_ = find_layers(model_);
    moments_ = measure_moments(model_, layers_, calibration, threads, reporter);
    order_steps();
  }

  size_t levels() const { return steps_.size() + 1; }
  ModelFile model_at(size_t level) { return with_rounded_weights(model_, layers_, weights_at(level)); }

  std::vector<RoundedWeights> weights_at(size_t level) {
    std::vector<Format> formats(layers_.size(), kMixedFormats[0]);
    for (size_t step = 0; step < level; ++step) formats[steps_[step].layer] = steps_[step].format;
    std::vector<RoundedWeights> weights;
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      const Format format = layers_[layer].is_minor ? Format::Float32 : formats[layer];
      const auto [found, is_new] = rounded_.try_emplace({layer, format});
      if (is_new) found->second = round_layer(layers_[layer], format, moments_[layer].get(), threads_);
      weights.push_back(found->second);
    }
    return weights;
  }

 private:
  struct Widening {
    size_t layer;
    Format format;
  };

  void order_steps() {
    struct Candidate {
      Widening step;
      double added_bytes;
      double gain;
    };
    std::vector<Candidate> candidates;
    double room = 0;
    for (size_t index = 0; index < layers_.size(); ++index) {
      if (layers_[index].is_minor) continue;
      WeightedLayer sample = layers_[index];
      sample.weights = sample_rows(sample.weights);
      const double whole =
          static_cast<double>(layers_[index].weights.rows) / static_cast<double>(sample.weights.rows);
      const InputMoments* moments = moments_[index].get();
      double bytes = 0;
      double noise = 0;
      double gain = INFINITY;
      for (const Format format : kMixedFormats) {
        const RoundedWeights stored = round_layer(sample, format, nullptr, threads_);
        const bool is_float = stored.type == DType::Float32;
        const double new_bytes =
            whole * static_cast<double>(is_float ? sample.weights.data.size() : stored.bytes());
        // Filters with a scale for each column are small, and never worth a level of their own.
        const double new_noise =
            stored.type == DType::Float16 || is_float || sample.has_role(Role::Expanded)
                ? 0
                : relative_noise(sample.weights, stored,
                                 moments ? moments->energies() : std::span<const float>());
        if (bytes == 0) {
          room += 2.0 * static_cast<double>(layers_[index].weights.count()) - new_bytes;
        } else if (new_bytes > bytes) {
          // A layer's steps must stay in order, so a later one never counts as better.
          gain = std::min(
              gain, (noise - new_noise) * static_cast<double>(sample.users.size()) / (new_bytes - bytes));
          candidates.push_back({{index, format}, new_bytes - bytes, gain});
        }
        bytes = new_bytes;
        noise = new_noise;
      }
    }
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::gain);
    for (const Candidate& candidate : candidates) {
      if (candidate.step.format == Format::Float32 && candidate.added_bytes > room) continue;
      room -= candidate.added_bytes;
      steps_.push_back(candidate.step);
    }
  }

  ModelFile model_;
  ThreadPool& threads_;
  std::vector<WeightedLayer> layers_;
  std::vector<std::shared_ptr<InputMoments>> moments_;
  std::map<std::pair<size_t, Format>, RoundedWeights> rounded_;
  std::vector<Widening> steps_;
};

/// Some rows, the float model's answers to them, and the loss at each level that was run on them.
class LevelLosses {
 public:
  LevelLosses(InputSet inputs, const ModelFile& original, int threads, Reporter& reporter)
      : inputs_(std::move(inputs)),
        threads_(threads),
        reporter_(&reporter),
        reference_(answer_all(original, inputs_, threads, reporter)) {}

  const InputSet& inputs() const { return inputs_; }

  const AccuracyLoss& at(size_t level, MixedPrecision& mixtures) {
    if (const auto known = losses_.find(level); known != losses_.end()) return known->second;
    const ModelFile file = mixtures.model_at(level);
    const AccuracyLoss& loss = losses_[level] =
        measure_loss(describe(file), reference_, answer_all(file, inputs_, threads_, *reporter_));
    reporter_->note(
        fmt::format("{:.2f} MB loses {:.2f} points on {} rows", megabytes_of(file), loss.drop(), loss.rows));
    return loss;
  }

  [[noreturn]] void fail_with_nearest(MixedPrecision& mixtures, double budget) const {
    const auto nearest = std::ranges::min_element(losses_, {}, [&](const auto& entry) {
      return is_acceptable(entry.second, budget) ? INFINITY : entry.second.drop();
    });
    fail(ErrorCode::CheckFailed,
         "no mixture meets the budget of {} points; the nearest is {:.2f} MB and loses {:.3g} points "
         "(agreement {}); raise --max-drop, or use fp16",
         budget, megabytes_of(mixtures.model_at(nearest->first)), nearest->second.drop(),
         nearest->second.text());
  }

 private:
  static double megabytes_of(const ModelFile& file) { return static_cast<double>(tflite_size(file)) / 1e6; }

  InputSet inputs_;
  int threads_;
  Reporter* reporter_;
  ModelAnswers reference_;
  std::map<size_t, AccuracyLoss> losses_;
};

/// The lowest level from `first` up that meets the budget. Steps double until one does, since the low levels
/// are both likelier and quicker to run; then they halve.
size_t lowest_level_within(double budget, size_t first, LevelLosses& losses, MixedPrecision& mixtures) {
  const auto passes = [&](size_t level) { return is_acceptable(losses.at(level, mixtures), budget); };
  const size_t top = mixtures.levels() - 1;
  size_t low = first;
  size_t high = low;
  for (size_t step = std::max<size_t>(1, top / 8); !passes(high); step *= 2) {
    if (high == top) losses.fail_with_nearest(mixtures, budget);
    low = high + 1;
    high = std::min(top, high + step);
  }
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (passes(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

Finding speed_finding(const ModelFile& chosen, const ModelFile& original, const InputSet& inputs,
                      int threads) {
  const auto time_of = [&](const ModelFile& file) {
    Session session{Model(file), threads};
    return median_milliseconds(session, inputs);
  };
  const double own = time_of(chosen);
  const double reference = time_of(original);
  io::JsonWriter json;
  json.begin_object().field("median_ms", own).field("reference_median_ms", reference).end_object();
  return {"speed", json.text(), "speed",
          fmt::format("{:.2f} ms a row, against {:.2f} ms in float", own, reference)};
}

}  // namespace

ModelFile search_within_budget(const ModelFile& original, const ModelFile& start,
                               const QuantizationOptions& options, const RowSplit& rows,
                               std::vector<Finding>& findings, Reporter& reporter) {
  // A repeated row could fall on both sides of a split.
  std::unordered_set<size_t> seen;
  const InputSet data =
      rows.held_out.where([&](size_t row) { return seen.insert(rows.held_out.hash_of(row)).second; });
  if (data.size() < kFewestSearchRows) {
    fail(ErrorCode::BadInput,
         "there are too few different {} (only {}) to search on one half and check on the other; give "
         "several hundred",
         data.source == options.data ? "rows in " + data.source : data.source, data.size());
  }
  const size_t half = std::min(data.size() / 2, kMostSearchRows);
  LevelLosses search(data.part(0, half), original, options.threads, reporter);
  LevelLosses check(data.part(half, kMostSearchRows), original, options.threads, reporter);

  std::vector<CalibrationSet> calibration = calibration_by_graph(start, rows.calibration);
  if (calibration.empty()) {
    const Preprocessor model(start);
    calibration.resize(start.graphs.size());
    calibration[model.description().graph] =
        calibration_of(model, search.inputs().part(0, options.calibration_samples));
  }
  ThreadPool threads(options.threads);
  MixedPrecision mixtures(start, calibration, threads, reporter);
  const double budget = options.max_drop.value_or(1);
  const size_t top = mixtures.levels() - 1;
  size_t level = lowest_level_within(budget, 0, search, mixtures);

  // Held-out rows never steer the search. They can only turn its choice down, for one that is a fixed share
  // of the way to the top; and new rows judge that one, while the file has any.
  int turned_down = 0;
  for (size_t checks = 1; !is_acceptable(check.at(level, mixtures), budget); ++checks) {
    if (level == top) check.fail_with_nearest(mixtures, budget);
    const size_t share = size_t{1} << (kMostChecks - 1 - checks);
    level = lowest_level_within(budget, level + (top - level + share - 1) / share, search, mixtures);
    ++turned_down;
    InputSet fresh = data.part(half + checks * kMostSearchRows, kMostSearchRows);
    if (fresh.size() < kMostSearchRows / 2) continue;
    check = LevelLosses(std::move(fresh), original, options.threads, reporter);
    turned_down = 0;
  }

  ModelFile chosen = mixtures.model_at(level);
  std::string checked = "held-out rows that the search never saw";
  if (turned_down > 0) checked += fmt::format(", after they turned down {} smaller", turned_down);
  std::map<std::string, int> layers_by_type;
  for (const RoundedWeights& weights : mixtures.weights_at(level))
    ++layers_by_type[std::string(name_of(weights.type))];
  findings.push_back(finding_of_counts("layers", "layers", layers_by_type));
  findings.push_back(finding_of(search.at(level, mixtures), "search", "search", "the searched rows"));
  findings.push_back(finding_of(check.at(level, mixtures), "agreement", "agreement with float", checked));
  findings.push_back(speed_finding(chosen, original, check.inputs(), options.threads));
  return chosen;
}

}  // namespace textlite::quantize

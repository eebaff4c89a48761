#include "tools/quantize/mixed_precision.h"

#include <cmath>

#include "tools/quantize/quantize.h"

namespace textlite::quantize {
namespace {

constexpr Format kMixedFormats[] = {Format::Int4Wide, Format::Int4, Format::Int8, Format::Float32};
/// Noise is estimated on about this many rows of each matrix.
constexpr int64_t kNoiseRows = 256;

/// Every so many of a matrix's rows.
WeightMatrix sample_rows(const WeightMatrix& weights) {
  std::vector<float> values;
  int64_t rows = 0;
  for (int64_t row = 0; row < weights.rows; row += std::max<int64_t>(1, weights.rows / kNoiseRows), ++rows) {
    values.insert(values.end(), weights.row(row), weights.row(row) + weights.columns);
  }
  return {Bytes::own(std::move(values)), rows, weights.columns};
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

}  // namespace

MixedPrecision::MixedPrecision(ModelFile model, std::span<const Calibration> calibration, ThreadPool& threads,
                               Reporter& reporter)
    : model_(std::move(model)), threads_(threads) {
  require_float_model(model_);
  for (Graph& graph : model_.graphs) respell_as_linear(graph, true);
  layers_ = find_layers(model_);
  moments_ = measure_moments(model_, layers_, calibration, threads, reporter);
  order_steps();
}

void MixedPrecision::order_steps() {
  struct Candidate {
    Step step;
    double added_bytes;
    double gain;
  };
  std::vector<Candidate> candidates;
  double room = 0;
  for (size_t index = 0; index < layers_.size(); ++index) {
    if (layers_[index].is_minor) continue;
    Layer sample = layers_[index];
    sample.weights = sample_rows(sample.weights);
    const double whole =
        static_cast<double>(layers_[index].weights.rows) / static_cast<double>(sample.weights.rows);
    const InputMoments* moments = moments_[index].get();
    double bytes = 0;
    double noise = 0;
    double gain = INFINITY;
    for (const Format format : kMixedFormats) {
      const RoundedWeights trial = round_layer(sample, format, nullptr, threads_);
      const bool is_float = trial.type == DType::Float32;
      const double new_bytes =
          whole * static_cast<double>(is_float ? sample.weights.data.size() : trial.bytes());
      // Filters with a scale for each column are small, and never worth a rung of their own.
      const double new_noise = trial.type == DType::Float16 || is_float || sample.has_role(Role::Expanded)
                                   ? 0
                                   : relative_noise(sample.weights, trial,
                                                    moments ? moments->energies() : std::span<const float>());
      if (bytes == 0) {
        room += 2.0 * static_cast<double>(layers_[index].weights.count()) - new_bytes;
      } else if (new_bytes > bytes) {
        // A layer's steps must stay in order, so a later one never counts as better.
        gain = std::min(gain,
                        (noise - new_noise) * static_cast<double>(sample.users.size()) / (new_bytes - bytes));
        candidates.push_back({{index, format}, new_bytes - bytes, gain});
      }
      bytes = new_bytes;
      noise = new_noise;
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& left, const Candidate& right) { return left.gain > right.gain; });
  for (const Candidate& candidate : candidates) {
    if (candidate.step.format == Format::Float32 && candidate.added_bytes > room) continue;
    room -= candidate.added_bytes;
    steps_.push_back(candidate.step);
  }
}

std::vector<Format> MixedPrecision::formats_at(size_t rung) const {
  std::vector<Format> formats;
  formats.reserve(layers_.size());
  for (const Layer& layer : layers_) formats.push_back(layer.is_minor ? Format::Float32 : kMixedFormats[0]);
  for (size_t step = 0; step < rung; ++step) formats[steps_[step].layer] = steps_[step].format;
  return formats;
}

const RoundedWeights& MixedPrecision::rounded(size_t layer, Format format) {
  const auto [found, is_new] = rounded_.try_emplace({layer, format});
  if (is_new) found->second = round_layer(layers_[layer], format, moments_[layer].get(), threads_);
  return found->second;
}

ModelFile MixedPrecision::model_at(size_t rung) {
  std::vector<RoundedWeights> weights;
  for (const Format format : formats_at(rung)) weights.push_back(rounded(weights.size(), format));
  return with_rounded_weights(model_, layers_, weights);
}

std::map<DType, int> MixedPrecision::mixture_at(size_t rung) {
  std::map<DType, int> counts;
  size_t layer = 0;
  for (const Format format : formats_at(rung)) ++counts[rounded(layer++, format).type];
  return counts;
}

}  // namespace textlite::quantize

#include "tools/quantize/integer/divisors.h"

#include "device/kernels/elementwise.h"

namespace textlite::quantize {
namespace {

constexpr size_t kOutlierSamples = 48;
/// At most this share of a tensor's channels is divided.
constexpr double kOutlierShare = 0.25;
/// Dividing must cut the noise's energy to this share.
constexpr double kWorthwhileNoise = 0.8;

/// Brings the largest `share` of the channels down to the size of the next one.
Divisors divisors_for(const ChannelStatistics& channels, double share) {
  Divisors divisors(channels.lows.size());
  for (size_t index = 0; index < divisors.size(); ++index) {
    divisors[index] = std::max(-channels.lows[index], channels.highs[index]);
  }
  std::vector<float> sorted = divisors;
  std::sort(sorted.begin(), sorted.end(), std::greater());
  const float limit = sorted[static_cast<size_t>(share * static_cast<double>(sorted.size()))];
  for (float& divisor : divisors) divisor = limit > 0 ? std::max(1.0F, divisor / limit) : 1;
  return divisors;
}

void multiply_channels(const float* row, int64_t length, const Divisors& factors, float* out) {
  for (int64_t start = 0; start < length; start += std::ssize(factors)) {
    kernels::elementwise().binary(kernels::Binary::Mul, kernels::Broadcast::None, row + start, factors.data(),
                                  out + start, factors.size());
  }
}

}  // namespace

Calibration samples_for_outliers(const Calibration& calibration) {
  const auto first = calibration.samples.begin();
  return {{first, first + std::min(calibration.samples.size(), kOutlierSamples)},
          calibration.ids_input,
          calibration.mask_input};
}

double squared_step(const ChannelStatistics& channels, const Divisors& divisors) {
  Range range{0, 0};
  for (size_t index = 0; index < divisors.size(); ++index) {
    range.include({channels.lows[index] / divisors[index], channels.highs[index] / divisors[index]});
  }
  return std::pow((range.high - range.low) / 255.0, 2);
}

double input_noise(const ChannelStatistics& inputs, std::span<const WeightMatrix> layers,
                   const Divisors& divisors) {
  double mean_energy = 0;
  for (size_t index = 0; index < divisors.size(); ++index) {
    mean_energy += inputs.squares[index] / inputs.rows / std::pow(divisors[index], 2) / divisors.size();
  }
  const kernels::ElementwiseKernels& vectors = kernels::elementwise();
  const double input_step = squared_step(inputs, divisors);
  double noise = 0;
  for (const WeightMatrix& weights : layers) {
    std::vector<float> row(weights.columns);
    for (int64_t index = 0; index < weights.rows; ++index) {
      multiply_channels(weights.row(index), weights.columns, divisors, row.data());
      Range range;
      vectors.widen_range(row.data(), row.size(), range.low, range.high);
      noise += input_step * vectors.dot(row.data(), row.data(), row.size()) +
               std::pow(range.magnitude() / 127.0, 2) * mean_energy * weights.columns;
    }
  }
  return noise;
}

Divisors quietest_divisors(const ChannelStatistics& channels, FunctionRef<double(const Divisors&)> noise_of) {
  Divisors best;
  if (channels.lows.empty()) return best;
  double least = kWorthwhileNoise * noise_of(divisors_for(channels, 0));
  for (const double share : {kOutlierShare / 64, kOutlierShare / 16, kOutlierShare / 4, kOutlierShare}) {
    Divisors divisors = divisors_for(channels, share);
    const double noise = noise_of(divisors);
    if (noise < least) best = std::move(divisors), least = noise;
  }
  return best;
}

TensorId add_balanced_constant(GraphEditor& editor, TensorId id, const Divisors& before,
                               const Divisors& after) {
  const Tensor tensor = editor[id];
  const int64_t rows = after.empty() ? tensor.shape[0] : std::ssize(after);
  const int64_t columns = tensor.shape.count() / rows;
  std::vector<float> values(tensor.data.as<float>().begin(), tensor.data.as<float>().end());
  for (int64_t index = 0; index < rows; ++index) {
    float* row = &values[index * columns];
    if (!before.empty()) multiply_channels(row, columns, before, row);
    if (!after.empty()) std::for_each(row, row + columns, [&](float& value) { value /= after[index]; });
  }
  tensor.data.release_pages();
  return editor.constant(tensor.name, DType::Float32, tensor.shape, Bytes::own(std::move(values)));
}

}  // namespace textlite::quantize

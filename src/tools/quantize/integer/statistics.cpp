#include "tools/quantize/integer/statistics.h"

#include <bit>

#include "device/base/error.h"
#include "device/kernels/elementwise.h"

namespace textlite::quantize {
namespace {

constexpr int kDroppedBits = 19;
constexpr size_t kHistogramBins = size_t{1} << (32 - kDroppedBits);

float middle_of_bin(size_t bin) {
  return std::bit_cast<float>(static_cast<uint32_t>(bin << kDroppedBits | 1U << (kDroppedBits - 1)));
}

void widen_channels(ChannelStatistics& channels, const float* lows, const float* highs) {
  const auto binary = kernels::elementwise().binary;
  const size_t width = channels.lows.size();
  constexpr auto kNone = kernels::Broadcast::None;
  binary(kernels::Binary::Minimum, kNone, lows, channels.lows.data(), channels.lows.data(), width);
  binary(kernels::Binary::Maximum, kNone, highs, channels.highs.data(), channels.highs.data(), width);
}

void add_row_peaks(Statistics& statistics, const ObservedRows& rows) {
  statistics.widest_row = std::max(statistics.widest_row, rows.width);
  for (int64_t row = 0; row < rows.count(); ++row) {
    Range range;
    kernels::elementwise().widen_range(rows.row(row), rows.width, range.low, range.high);
    statistics.least_row_peak = std::min(statistics.least_row_peak, range.high);
  }
}

}  // namespace

void ChannelStatistics::add(const ObservedRows& observed) {
  const auto width = static_cast<size_t>(observed.width);
  if (rows == 0) {
    lows = highs = sums = squares = std::vector<float>(width);
  } else if (lows.size() != width) {
    lows = highs = sums = squares = {};
    return;
  }
  const kernels::ElementwiseKernels& vectors = kernels::elementwise();
  for (int64_t index = 0; index < observed.count(); ++index) {
    const float* row = observed.row(index);
    widen_channels(*this, row, row);
    vectors.add_scaled(row, 1, sums.data(), width);
    vectors.add_product(row, row, squares.data(), width);
  }
  rows += observed.count();
}

void ChannelStatistics::merge(const ChannelStatistics& other) {
  if (rows == 0) {
    *this = other;
  } else if (other.lows.size() == lows.size()) {
    widen_channels(*this, other.lows.data(), other.highs.data());
    kernels::elementwise().add_scaled(other.sums.data(), 1, sums.data(), sums.size());
    kernels::elementwise().add_scaled(other.squares.data(), 1, squares.data(), squares.size());
    rows += other.rows;
  }
}

void Histogram::add(std::span<const float> values) {
  counts_.resize(kHistogramBins);
  for (const float value : values) ++counts_[std::bit_cast<uint32_t>(value) >> kDroppedBits];
}

Range Histogram::best_int8_range(Range range) const {
  std::vector<std::pair<double, double>> bins;  // value, count
  for (size_t bin = 0; bin < counts_.size(); ++bin) {
    if (counts_[bin] > 0)
      bins.emplace_back(std::clamp(middle_of_bin(bin), range.low, range.high), counts_[bin]);
  }
  const auto loss = [&](const Range& candidate) {
    const double step = (static_cast<double>(candidate.high) - candidate.low) / 255;
    double sum = 0;
    for (const auto& [value, count] : bins) {
      const double clipped = value - std::clamp<double>(value, candidate.low, candidate.high);
      // A value within half a step of 0 becomes 0; the error of any other is spread evenly over a step.
      sum += count * (clipped * clipped + (std::abs(value) < step / 2 ? value * value : step * step / 12));
    }
    return sum;
  };
  Range best = range;
  double least_loss = loss(range);
  for (float Range::*end : {&Range::high, &Range::low}) {
    Range candidate = best;
    for (int percent = 95; percent >= 20; percent -= 5) {
      candidate.*end = range.*end * static_cast<float>(percent) / 100;
      // Rare large values matter more than their squared error says, so clipping has to gain clearly.
      const double weighed = loss(candidate) * std::sqrt(100.0 / percent);
      if (weighed < least_loss) best = candidate, least_loss = weighed;
    }
  }
  return best;
}

void gather_statistics(const Graph& graph, const CalibrationSet& calibration,
                       std::span<Statistics> statistics, ThreadPool& threads, Reporter& reporter) {
  const kernels::ElementwiseKernels& vectors = kernels::elementwise();
  observe_samples(graph, calibration, threads, reporter, [&](TensorId id, const ObservedRows& rows) {
    Statistics& seen = statistics[id];
    if (std::isnan(vectors.sum(rows.values.data(), rows.values.size()))) {
      fail(ErrorCode::BadInput, "tensor {} becomes NaN; check the model's weights and this input",
           graph.tensors[id].name);
    }
    vectors.widen_range(rows.values.data(), rows.values.size(), seen.range.low, seen.range.high);
    if (seen.wants_channels) seen.channels.add(rows);
    if (seen.wants_histogram) seen.histogram.add(rows.values);
    if (seen.wants_row_peaks) add_row_peaks(seen, rows);
  });
}

}  // namespace textlite::quantize

#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "tools/quantize/calibration.h"

namespace textlite::quantize {

struct Range {
  float low = INFINITY;
  float high = -INFINITY;

  bool is_known() const { return low <= high; }
  float magnitude() const { return std::max(-low, high); }
  void include(const Range& other) { low = std::min(low, other.low), high = std::max(high, other.high); }
};

/// For each index of the last axis. Empty where that axis changes in size.
struct ChannelStatistics {
  std::vector<float> lows;
  std::vector<float> highs;
  std::vector<float> sums;
  std::vector<float> squares;
  int64_t rows = 0;

  void add(const ObservedRows& observed);
  void merge(const ChannelStatistics& other);
};

/// Counts values by their sign, exponent and first four bits, so that it needs no range beforehand.
class Histogram {
 public:
  void add(std::span<const float> values);
  /// The part of `range` over which 256 levels lose least: a narrower one clips more, but rounds less.
  Range best_int8_range(Range range) const;

 private:
  std::vector<uint64_t> counts_;
};

/// What calibration saw of one tensor. The range is always kept, and the rest on request.
struct Statistics {
  bool wants_channels = false;
  bool wants_histogram = false;
  bool wants_row_peaks = false;

  Range range;
  ChannelStatistics channels;
  Histogram histogram;
  /// The lowest of the rows' maximums, and the longest row.
  float least_row_peak = INFINITY;
  int64_t widest_row = 0;
};

/// Fills in an entry for each tensor. Throws if a value is NaN or infinite.
void gather_statistics(const Graph& graph, const CalibrationSet& calibration,
                       std::span<Statistics> statistics, ThreadPool& threads, Reporter& reporter);

}  // namespace textlite::quantize

#pragma once

#include <cmath>
#include <set>
#include <vector>

#include "device/kernels/elementwise.h"
#include "tools/quantize/calibration.h"
#include "tools/quantize/rounding.h"

namespace textlite::quantize {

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

/// Int8 and uint8 span the range, widened to hold 0. Int16 is symmetric, as LiteRT demands.
kernels::Affine affine_for(Range range, DType type);

/// Calibrates a graph, and decides which values each tensor must be able to hold.
class Ranges {
 public:
  /// `types` are those of the operators, and `masked` is what `clamp_masks` gave.
  Ranges(const Graph& graph, std::span<const DType> types, const std::set<TensorId>& masked,
         const CalibrationSet& calibration, ThreadPool& threads, Reporter& reporter);

  /// Throws if neither calibration nor the file gave the tensor a range.
  kernels::Affine affine(TensorId id, DType type) const;
  /// With nothing clipped, and nothing to spare.
  Range seen(TensorId id) const { return statistics_[id].range; }
  /// Of a weighted operator's input and output.
  const ChannelStatistics& channels(TensorId id) const { return statistics_[id].channels; }

 private:
  struct Use {
    /// No consumer tells lower values apart.
    float floor = -INFINITY;
    /// It may be as low as the floor, though calibration saw no such value.
    bool reaches_floor = false;
    /// How many times the largest value seen an int16 tensor can hold.
    float headroom = 2;
    bool is_recorded = false;
  };

  void request(const Graph& graph, std::span<const DType> types);
  void take_recorded(const Graph& graph);
  void find_floors(const Graph& graph, const std::set<TensorId>& masked);

  std::vector<Statistics> statistics_;
  std::vector<Use> uses_;
};

}  // namespace textlite::quantize

#pragma once

#include <set>

#include "device/kernels/elementwise.h"
#include "tools/quantize/integer/statistics.h"

namespace textlite::quantize {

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

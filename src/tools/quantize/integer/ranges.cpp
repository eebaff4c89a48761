#include "tools/quantize/integer/ranges.h"

#include <bit>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/graph/op_table.h"
#include "device/kernels/elementwise.h"
#include "tools/quantize/integer/rules.h"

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

/// GELU is within 0.0002 of 0 from here down.
constexpr float kGeluFloor = -4;
/// A score this far below its row's peak gets under 1% of the peak's weight, even summed over the row.
constexpr float kSoftmaxMargin = 5;
/// Keeps products of scales normal floats, even for a tensor that is all zeros.
constexpr float kSmallestRange = 1e-8F;
/// Larger values are infinities in effect, such as a mask's.
constexpr float kLargestRange = 1e9F;

/// A recorded range this much wider or narrower than calibration's is a leftover: old converters wrote 0 to
/// 255 on every input.
constexpr float kImplausibleRatio = 16;

/// Sums grow with the text's length. RSQRT's table saturates early, which bounds its error near 0.
float headroom_after(OpCode code) {
  if (code == OpCode::Sum) return 4;
  if (code == OpCode::Rsqrt) return 1.5F;
  return code == OpCode::Cast ? 1 : 2;
}

bool only_enlarges(const Tensor& factors) {
  const std::span<const float> values = factors.data.as<float>();
  return is_float_constant(factors) && *std::min_element(values.begin(), values.end()) >= 1;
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
    seen.range = seen.range.with(rows.values);
    if (seen.wants_channels) seen.channels.add(rows);
    if (seen.wants_histogram) seen.histogram.add(rows.values);
    if (!seen.wants_row_peaks) return;
    seen.widest_row = std::max(seen.widest_row, rows.width);
    for (int64_t row = 0; row < rows.count(); ++row) {
      const float peak = Range().with(rows.values.subspan(row * rows.width, rows.width)).high;
      seen.least_row_peak = std::min(seen.least_row_peak, peak);
    }
  });
}

kernels::Affine affine_for(Range range, DType type) {
  const float low = std::clamp(range.low, -kLargestRange, 0.0F);
  const float high = std::clamp(range.high, 0.0F, kLargestRange);
  if (type == DType::Int16) return {std::max({-low, high, kSmallestRange}) / 32767, 0};
  const float scale = std::max(high - low, kSmallestRange) / 255;
  const auto steps_below_zero = static_cast<int32_t>(std::lround(-low / scale));
  return {scale, steps_below_zero - (type == DType::Int8 ? 128 : 0)};
}

Ranges::Ranges(const Graph& graph, std::span<const DType> types, const std::set<TensorId>& masked,
               const CalibrationSet& calibration, ThreadPool& threads, Reporter& reporter)
    : statistics_(graph.tensors.size()), uses_(graph.tensors.size()) {
  request(graph, types);
  gather_statistics(graph, calibration, statistics_, threads, reporter);
  take_recorded(graph);
  find_floors(graph, masked);
}

void Ranges::request(const Graph& graph, std::span<const DType> types) {
  for (size_t index = 0; index < types.size(); ++index) {
    const Operator& op = graph.operators[index];
    if (types[index] == DType::Float32) continue;
    const Scaling scaling = rule_of(op.code).scaling;
    Statistics& input = statistics_[op.inputs[0]];
    Statistics& output = statistics_[op.outputs[0]];
    uses_[op.outputs[0]].headroom = headroom_after(op.code);
    input.wants_row_peaks |= op.code == OpCode::Softmax;
    if (scaling == Scaling::Weighted) input.wants_channels = output.wants_channels = true;
    if (types[index] == DType::Int8 && (scaling == Scaling::Weighted || scaling == Scaling::Free)) {
      input.wants_histogram = output.wants_histogram = true;
    }
  }
  // Clipping an output would tie its highest scores, and an input's range is often the very range of pixels.
  for (const TensorId id : graph.outputs) statistics_[id].wants_histogram = false;
  for (const TensorId id : graph.inputs) statistics_[id].wants_histogram = false;
  for (const Operator& op : graph.operators) {
    if (op.code == OpCode::Softmax) statistics_[op.inputs[0]].wants_histogram = false;
  }
}

void Ranges::take_recorded(const Graph& graph) {
  for (size_t id = 0; id < graph.tensors.size(); ++id) {
    const Quantization& recorded = graph.tensors[id].quantization;
    if (recorded.minimums.size() != 1 || recorded.maximums.size() != 1) continue;
    if (!(recorded.minimums[0] < recorded.maximums[0])) continue;
    const Range& seen = statistics_[id].range;
    const float ratio = (recorded.maximums[0] - recorded.minimums[0]) / (seen.high - seen.low);
    if (seen.is_known() && (ratio > kImplausibleRatio || ratio < 1 / kImplausibleRatio)) continue;
    statistics_[id].range = {recorded.minimums[0], recorded.maximums[0]};
    uses_[id].is_recorded = true;
  }
}

/// Goes backwards, so that a floor passes through the operators that keep it.
void Ranges::find_floors(const Graph& graph, const std::set<TensorId>& masked) {
  const Connections links(graph);
  const auto set_floor = [&](TensorId id, float floor, bool reaches) {
    if (links.reads(id) != 1 || links.is_output(id)) return;
    uses_[id].floor = floor;
    uses_[id].reaches_floor = reaches;
  };
  for (auto op = graph.operators.rbegin(); op != graph.operators.rend(); ++op) {
    if (!is_known(op->code)) continue;
    const TensorId input = op->inputs[0];
    const Use& result = uses_[op->outputs[0]];
    const Statistics& seen = statistics_[input];
    if (op->code == OpCode::Gelu) {
      set_floor(input, kGeluFloor, false);
    } else if (op->code == OpCode::Relu || op->code == OpCode::Relu6) {
      set_floor(input, 0, false);
    } else if (op->code == OpCode::Softmax && seen.widest_row > 0 && op->options.beta > 0) {
      const float margin =
          (kSoftmaxMargin + std::log(static_cast<float>(seen.widest_row))) / op->options.beta;
      set_floor(input, seen.least_row_peak - margin, masked.contains(input));
    } else if (op->code == OpCode::Mul && result.floor <= 0 && only_enlarges(graph.tensors[op->inputs[1]])) {
      set_floor(input, result.floor, false);
    } else if (op->code == OpCode::Add && result.reaches_floor && masked.contains(input) &&
               seen.range.high > 0) {
      // Scores that one mask was added to, on their way to the next.
      set_floor(input, 2 * result.floor, true);
    }
  }
}

kernels::Affine Ranges::affine(TensorId id, DType type) const {
  const Use& use = uses_[id];
  const Statistics& seen = statistics_[id];
  Range range = seen.range;
  if (!range.is_known()) {
    fail(
        ErrorCode::BadInput,
        "this mode needs calibration: give --calibration-dataset FILE, with about 200 typical inputs; or use "
        "int8-dynamic, which needs none");
  }
  if (use.is_recorded) return affine_for(range, type);
  range.low = use.reaches_floor ? use.floor : std::max(range.low, use.floor);
  if (type == DType::Int16) return affine_for({range.low * use.headroom, range.high * use.headroom}, type);
  range.include({0, 0});
  return affine_for(seen.wants_histogram ? seen.histogram.best_int8_range(range) : range, type);
}

}  // namespace textlite::quantize

#include "device/runtime/layers/linear.h"

#include <array>
#include <atomic>
#include <cmath>

#include "device/base/error.h"
#include "device/base/prefetch.h"
#include "device/graph/shape_rules.h"
#include "device/kernels/gemm.h"

namespace textlite {
namespace {

using kernels::divide_up;
using kernels::kCacheLine;
using kernels::part_start;
using kernels::round_up;

/// Rows are prepared and multiplied in bands of at most this many, which bounds the scratch memory.
constexpr int64_t kBandRows = 288;
/// With this many rows a thread is compute-bound: its arithmetic hides its reading of the weights.
constexpr int64_t kRowsWorthAllWeights = 32;

/// Some rows of a band.
struct RowRun {
  int64_t band_start;
  int64_t offset;
  int64_t count;
};

/// The panels that one thread starts with. Cores differ in speed, so one that has finished takes from the
/// others.
struct alignas(kCacheLine) PanelShare {
  RowRun rows;
  int32_t end;
  /// At least `end` until the rows are prepared.
  std::atomic<int32_t> next;
};

/// Where the parts of the scratch memory lie.
struct LinearLayout {
  int64_t band_rows = 0;
  /// An int16 row is multiplied as two int8 rows: its high bytes, and its low bytes.
  int halves = 1;
  bool prepares_rows = false;
  uint64_t row_stride = 0;
  uint64_t row_scales = 0;
  uint64_t shares = 0;
  /// Each thread has a gathered row, a row of int8, a panel's sums, and the weights' own scratch.
  uint64_t threads = 0;
  uint64_t thread_bytes = 0;
  uint64_t int8_row = 0;
  uint64_t sums = 0;
  uint64_t weight_scratch = 0;

  LinearLayout(const LinearInput& input, std::span<const LinearOutput> outputs, int thread_count) {
    const kernels::PackedWeights& first = *outputs[0].weights;
    const uint64_t depth = round_up(first.depth(), kCacheLine);
    const kernels::Int8GemmKernels& tiles = first.integer_tiles();
    band_rows = std::min(input.rows, kBandRows);
    halves = input.format.type == DType::Int16 ? 2 : 1;
    prepares_rows = first.is_integer() || !input.data || !input.format.is_float();
    // One more cache line keeps a tile's rows from all falling into one set of the cache.
    row_stride =
        (first.is_integer() ? row_bytes(tiles.row_format, depth) : depth * sizeof(float)) + kCacheLine;
    row_scales = prepares_rows ? (halves * band_rows + tiles.spare_rows) * row_stride : 0;
    shares = row_scales + round_up(halves * band_rows * sizeof(kernels::RowScale), kCacheLine);
    threads = shares + thread_count * sizeof(PanelShare);

    int8_row = depth * sizeof(float);
    sums = int8_row + depth;
    weight_scratch = sums + (outputs[0].gate ? 2 : 1) * band_rows * kernels::kMaxTileColumns * sizeof(float);
    for (const LinearOutput& output : outputs) {
      thread_bytes = std::max(thread_bytes, weight_scratch + output.weights->scratch_bytes());
      if (output.gate) thread_bytes = std::max(thread_bytes, weight_scratch + output.gate->scratch_bytes());
    }
  }
};

/// None where the activation needs a pass of its own.
kernels::TileActivation activation_in_tiles(const LinearActivation& activation) {
  if (activation.function == kernels::Unary::Gelu) return kernels::TileActivation::Gelu;
  const bool is_relu = activation.bounds.low == 0 && std::isinf(activation.bounds.high);
  return is_relu ? kernels::TileActivation::Relu : kernels::TileActivation::None;
}

class LinearRun {
 public:
  LinearRun(const LinearInput& input, std::span<const LinearOutput> outputs,
            const LinearActivation& activation, ThreadPool& threads, void* scratch)
      : input_(input),
        outputs_(outputs),
        activation_(activation),
        depth_(outputs[0].weights->depth()),
        layout_(input, outputs, threads.threads()),
        tile_activation_(layout_.halves == 1 && !outputs[0].multipliers ? activation_in_tiles(activation)
                                                                        : kernels::TileActivation::None),
        scratch_(static_cast<uint8_t*>(scratch)),
        borrows_panels_(outputs[0].weights->is_first_use()) {
    if (borrows_panels_) return;
    for (const LinearOutput& output : outputs) {
      output.weights->pack(threads, own(0) + layout_.weight_scratch, layout_.thread_bytes);
      if (output.gate) output.gate->pack(threads, own(0) + layout_.weight_scratch, layout_.thread_bytes);
    }
  }

  void run_band(int64_t first, int64_t rows, ThreadPool& threads) const {
    int32_t panels = 0;
    int64_t columns = 0;
    for (const LinearOutput& output : outputs_) {
      panels += output.weights->panels();
      columns += output.weights->columns();
    }
    const int64_t parts = rows * columns * depth_ < kernels::kWorkWorthSharing ? 1 : threads.threads();
    // Threads that take rows keep them in their own caches from layer to layer, but each reads all weights.
    const bool panels_are_few = panels < 4 * parts && panels % parts != 0;
    const int64_t fewest_rows = panels_are_few ? kernels::kMaxTileRows : kRowsWorthAllWeights;
    const bool shares_rows = rows >= parts * fewest_rows && (panels_are_few || !borrows_panels_);
    for (int64_t part = 0; part < parts; ++part) {
      const int64_t start = part_start(shares_rows ? rows : panels, parts, part);
      const int64_t end = part_start(shares_rows ? rows : panels, parts, part + 1);
      if (shares_rows) {
        new (&share(part)) PanelShare{{first, start, end - start}, panels, panels};
      } else {
        new (&share(part))
            PanelShare{{first, 0, rows}, static_cast<int32_t>(end), static_cast<int32_t>(start)};
      }
    }
    if (layout_.prepares_rows && !shares_rows) {
      kernels::share_rows(threads, rows, depth_, [&](int64_t start, int64_t count, int thread) {
        prepare({first, start, count}, thread);
      });
    }
    threads.for_each(parts, [&](int64_t part, int thread) {
      if (shares_rows) {
        if (layout_.prepares_rows) prepare(share(part).rows, thread);
        share(part).next = 0;
      }
      const kernels::MatrixUnitScope matrix_unit(kernels::active_kernels(),
                                                 outputs_[0].weights->is_integer());
      for (int64_t turn = 0; turn < parts; ++turn) multiply(share((part + turn) % parts), thread);
    });
  }

 private:
  PanelShare& share(int64_t part) const {
    return reinterpret_cast<PanelShare*>(scratch_ + layout_.shares)[part];
  }
  uint8_t* own(int thread) const { return scratch_ + layout_.threads + thread * layout_.thread_bytes; }
  uint8_t* prepared(int half, int64_t row) const {
    return scratch_ + (half * layout_.band_rows + row) * layout_.row_stride;
  }
  kernels::RowScale* row_scale(int half, int64_t row) const {
    return reinterpret_cast<kernels::RowScale*>(scratch_ + layout_.row_scales) + half * layout_.band_rows +
           row;
  }
  const uint8_t* stored_row(int64_t row) const {
    return static_cast<const uint8_t*>(input_.data) + row * depth_ * input_.format.size();
  }

  void prepare(const RowRun& rows, int thread) const {
    if (input_.data && input_.format.is_float()) return quantize_stored_rows(rows, thread);
    for (int64_t place = rows.offset; place < rows.offset + rows.count; ++place) {
      prepare_row(rows.band_start + place, place, thread);
    }
  }

  /// Each pass covers the rows that fit the first-level cache, so that no row waits for its own range.
  void quantize_stored_rows(const RowRun& rows, int thread) const {
    constexpr int64_t kValuesInCache = 4096;
    std::array<kernels::Affine, 8> affines;
    const int64_t group = std::clamp<int64_t>(kValuesInCache / depth_, 1, std::ssize(affines));
    const int64_t end = rows.offset + rows.count;
    for (int64_t place = rows.offset; place < end; place += group) {
      const auto* const real = reinterpret_cast<const float*>(stored_row(rows.band_start + place));
      const int64_t count = std::min(group, end - place);
      for (int64_t i = 0; i < count; ++i) affines[i] = quantization_of(real + i * depth_);
      for (int64_t i = 0; i < count; ++i) quantize_row(real + i * depth_, affines[i], place + i, thread);
    }
  }

  kernels::Affine quantization_of(const float* real) const {
    return dynamic_quantization(rows_, real, depth_, input_.range);
  }

  void quantize_row(const float* real, kernels::Affine affine, int64_t place, int thread) const {
    if (tiles_.row_format == kernels::RowFormat::Signed16 ||
        tiles_.row_format == kernels::RowFormat::Clamped7) {
      auto* const bytes = reinterpret_cast<int8_t*>(own(thread) + layout_.int8_row);
      rows_.quantize_int8(real, affine, bytes, depth_);
      return store_int8(bytes, affine, 0, place);
    }
    if (tiles_.row_format == kernels::RowFormat::Unsigned8) {
      affine.zero_point += 128;
      rows_.quantize_uint8(real, affine, prepared(0, place), depth_);
    } else {
      rows_.quantize_int8(real, affine, reinterpret_cast<int8_t*>(prepared(0, place)), depth_);
    }
    *row_scale(0, place) = {affine.scale, affine.zero_point};
  }

  void prepare_row(int64_t row, int64_t place, int thread) const {
    const NumberFormat& format = input_.format;
    const bool integer = outputs_[0].weights->is_integer();
    if (!integer && format.is_float()) return input_.gather(row, prepared(0, place));
    if (!input_.data) input_.gather(row, own(thread));
    const void* const stored = input_.data ? stored_row(row) : own(thread);
    if (!integer) return format.load_into(stored, 0, depth_, reinterpret_cast<float*>(prepared(0, place)));

    auto* const bytes = reinterpret_cast<int8_t*>(own(thread) + layout_.int8_row);
    if (format.type == DType::Int8) {
      store_int8(static_cast<const int8_t*>(stored), format.affine, 0, place);
    } else if (format.type == DType::Int16) {
      // value = 256 * high + low, and the unsigned low byte is stored less 128.
      const auto* const wide = static_cast<const int16_t*>(stored);
      for (int64_t i = 0; i < depth_; ++i) bytes[i] = static_cast<int8_t>(wide[i] >> 8);
      store_int8(bytes, {format.affine.scale * 256, 0}, 0, place);
      for (int64_t i = 0; i < depth_; ++i) bytes[i] = static_cast<int8_t>((wide[i] & 0xFF) - 128);
      store_int8(bytes, {format.affine.scale, -128}, 1, place);
    } else {
      const auto* const real = static_cast<const float*>(stored);
      quantize_row(real, quantization_of(real), place, thread);
    }
  }

  void store_int8(const int8_t* values, kernels::Affine affine, int half, int64_t place) const {
    const int32_t offset = tiles_.convert_row(values, prepared(half, place), depth_);
    *row_scale(half, place) = {affine.scale, affine.zero_point + offset};
  }

  /// The panels of all outputs are numbered in one run.
  void multiply(PanelShare& share, int thread) const {
    for (int32_t panel = share.next++; panel < share.end; panel = share.next++) {
      const LinearOutput* output = outputs_.data();
      for (; panel >= output->weights->panels(); ++output) panel -= output->weights->panels();
      multiply_panel(share.rows, *output, panel, thread);
    }
  }

  /// `sums` gets its bias here.
  void write_sums(const RowRun& rows, const kernels::PackedWeights& weights, int32_t panel,
                  kernels::TileEpilogue sums, int thread) const {
    uint8_t* const scratch = own(thread) + layout_.weight_scratch;
    const kernels::Panel packed =
        borrows_panels_ ? weights.borrow_panel(panel, scratch) : weights.packed_panel(panel);
    sums.bias = packed.bias();
    for (int half = 0; half < layout_.halves; ++half) {
      const kernels::GemmRows left =
          layout_.prepares_rows
              ? kernels::GemmRows{prepared(half, rows.offset), static_cast<size_t>(layout_.row_stride),
                                  rows.count, row_scale(half, rows.offset)}
              : kernels::GemmRows{stored_row(rows.band_start + rows.offset),
                                  static_cast<size_t>(depth_) * sizeof(float), rows.count};
      weights.multiply(left, packed, sums, scratch);
      sums.bias = nullptr;
      sums.addend = sums.out;
      sums.addend_stride = sums.stride;
    }
  }

  /// Both halves of the unit stay in the cache until they are multiplied.
  void multiply_gated_panel(const RowRun& rows, const LinearOutput& output, int32_t panel, float* out,
                            int thread) const {
    const int columns = output.weights->columns_in(panel);
    const auto stride = static_cast<size_t>(columns);
    auto* const gates = reinterpret_cast<float*>(own(thread) + layout_.sums);
    float* const values = gates + layout_.band_rows * kernels::kMaxTileColumns;
    write_sums(rows, *output.gate, panel,
               {.out = gates, .stride = stride, .columns = columns, .activation = tile_activation_}, thread);
    if (tile_activation_ == kernels::TileActivation::None)
      activation_.apply(rows_, gates, rows.count * stride);
    write_sums(rows, *output.weights, panel, {.out = values, .stride = stride, .columns = columns}, thread);
    constexpr int64_t kRowsAhead = 8;
    for (int64_t row = 0; row < rows.count; ++row) {
      if (row + kRowsAhead < rows.count)
        prefetch_bytes(out + (row + kRowsAhead) * output.stride, stride * sizeof(float));
      rows_.binary(kernels::Binary::Mul, kernels::Broadcast::None, gates + row * stride,
                   values + row * stride, out + row * output.stride, stride);
    }
  }

  void multiply_panel(const RowRun& rows, const LinearOutput& output, int32_t panel, int thread) const {
    const kernels::PackedWeights& weights = *output.weights;
    const int64_t first_row = rows.band_start + rows.offset;
    const int64_t start = first_row * output.stride + int64_t{panel} * weights.panel_columns();
    if (output.gate)
      return multiply_gated_panel(rows, output, panel, static_cast<float*>(output.data) + start, thread);
    const bool in_place = output.format.is_float();
    const kernels::TileEpilogue sums{.out = in_place ? static_cast<float*>(output.data) + start
                                                     : reinterpret_cast<float*>(own(thread) + layout_.sums),
                                     .stride = in_place ? output.stride : kernels::kMaxTileColumns,
                                     .columns = weights.columns_in(panel),
                                     .addend = output.residual ? output.residual + start : nullptr,
                                     .addend_stride = output.stride,
                                     .activation = tile_activation_};
    write_sums(rows, weights, panel, sums, thread);

    const bool is_activated = tile_activation_ != kernels::TileActivation::None ||
                              (!activation_.function && !activation_.bounds.clamps());
    if (in_place && is_activated) return;
    if (output.multipliers) return requantize(sums, rows.count, output, start);
    for (int64_t row = 0; row < rows.count; ++row) {
      float* const values = sums.out + row * sums.stride;
      if (!is_activated) activation_.apply(rows_, values, sums.columns);
      if (!in_place) output.format.store(values, output.data, start + row * output.stride, sums.columns);
    }
  }

  /// `start` is the place of the first sum in the output.
  void requantize(const kernels::TileEpilogue& sums, int64_t rows, const LinearOutput& output,
                  int64_t start) const {
    const auto [scale, zero_point] = output.format.affine;
    const NumberFormat steps{output.format.type, {1, zero_point}};
    const float low = activation_.bounds.low / scale;
    const float high = activation_.bounds.high / scale;
    // A calibrated output's range usually ends where its activation does.
    const auto lowest = static_cast<float>((steps.type == DType::Int8 ? -128 : 0) - zero_point);
    const bool clamps = activation_.bounds.clamps() && (low > lowest || high < lowest + 255);
    const float* const multipliers = output.multipliers + start % output.stride;
    for (int64_t row = 0; row < rows; ++row) {
      float* const values = sums.out + row * sums.stride;
      rows_.binary(kernels::Binary::Mul, kernels::Broadcast::None, values, multipliers, values, sums.columns);
      if (clamps) rows_.clamp(values, low, high, values, sums.columns);
      steps.store(values, output.data, start + row * output.stride, sums.columns);
    }
  }

  const kernels::ElementwiseKernels& rows_ = kernels::elementwise();
  const LinearInput& input_;
  std::span<const LinearOutput> outputs_;
  const kernels::Int8GemmKernels& tiles_ = outputs_[0].weights->integer_tiles();
  const LinearActivation& activation_;
  int64_t depth_;
  LinearLayout layout_;
  kernels::TileActivation tile_activation_;
  uint8_t* scratch_;
  bool borrows_panels_;
};

bool has_whole_sums(const Graph& graph, const Node& node, size_t layer) {
  const Tensor& weights = graph.tensors[node.weights(layer)];
  const size_t scales = weights.quantization.scales.size();
  return bits_of(graph.tensors[node.inputs[0]].type) == 8 &&
         bits_of(graph.tensors[node.outputs[layer]].type) == 8 && weights.is_constant() &&
         weights.shape.rank() > 0 && weights.quantization.block_size == 0 &&
         (scales == 1 || scales == weights.shape[0]) && node.residual(layer) == kNoTensor &&
         (node.bias(layer) == kNoTensor || graph.tensors[node.bias(layer)].type == DType::Int32);
}

}  // namespace

void LinearActivation::apply(const kernels::ElementwiseKernels& simd, float* values, size_t count) const {
  if (function) simd.unary(*function, values, values, count);
  if (bounds.clamps()) simd.clamp(values, bounds.low, bounds.high, values, count);
}

kernels::Affine dynamic_quantization(const kernels::ElementwiseKernels& simd, const float* values,
                                     size_t count, RowRange range) {
  // The range holds zero, so that zero is exact.
  float low = 0;
  float high = 0;
  simd.widen_range(values, count, low, high);
  const float scale = range == RowRange::Symmetric ? std::max(-low, high) / 127 : (high - low) / 255;
  if (!std::isnormal(scale)) return {std::isinf(scale) ? scale : 1, 0};
  if (range == RowRange::Symmetric) return {scale, 0};
  constexpr float kDropsFraction = 0x1.8p23F;  // adding it rounds, without a frame to the C library
  const float zero_point = std::clamp(-128 - low / scale, -128.0F, 127.0F);
  return {scale, static_cast<int32_t>((zero_point + kDropsFraction) - kDropsFraction)};
}

uint64_t linear_scratch_bytes(const LinearInput& input, std::span<const LinearOutput> outputs, int threads) {
  const LinearLayout layout(input, outputs, threads);
  return layout.threads + threads * layout.thread_bytes;
}

void run_linear(const LinearInput& input, std::span<const LinearOutput> outputs,
                const LinearActivation& activation, ThreadPool& threads, void* scratch) {
  const LinearRun run(input, outputs, activation, threads, scratch);
  const int64_t bands = divide_up(input.rows, kBandRows);
  for (int64_t band = 0; band < bands; ++band) {
    const int64_t first = part_start(input.rows, bands, band);
    run.run_band(first, part_start(input.rows, bands, band + 1) - first, threads);
  }
}

std::vector<float> requantization_of(const Graph& graph, const Node& node, size_t layer) {
  if (node.function || node.options.activation == Activation::Tanh) return {};
  for (size_t each = 0; each < node.outputs.size(); ++each) {
    if (!has_whole_sums(graph, node, each)) return {};
  }
  const Tensor& weights = graph.tensors[node.weights(layer)];
  std::vector<float> multipliers = weights.quantization.scales;
  multipliers.resize(weights.shape[0], weights.quantization.scale());
  for (float& multiplier : multipliers) {
    multiplier = graph.tensors[node.inputs[0]].quantization.scale() * multiplier /
                 graph.tensors[node.outputs[layer]].quantization.scale();
  }
  return multipliers;
}

bool adds_without_repeating(const Shape& sum, const Shape& residual) {
  const int shared = std::min(sum.rank(), residual.rank());
  return sum.count() == residual.count() &&
         std::equal(sum.end() - shared, sum.end(), residual.end() - shared);
}

LinearKernel::LinearKernel(const Node& node)
    : op_{node.code, {node.inputs[0], node.weights(0), kNoTensor}, {node.outputs[0]}, node.options} {
  const Activation fused = node.options.activation;
  if (fused == Activation::None) activation_.function = node.function;
  if (fused == Activation::Tanh) activation_.function = kernels::Unary::Tanh;
  if (fused != Activation::Tanh) activation_.bounds = operators::clamp_range_of(fused);
}

const float* LinearKernel::size_output(Frame& frame, int layer) const {
  const int weights = 1 + layer * static_cast<int>(Node::kLinearOperands);
  const TensorView* residual =
      frame.node().residual(layer) != kNoTensor ? &frame.input(weights + 2) : nullptr;
  const std::array<const TensorView*, 3> operands{&frame.input(0), &frame.input(weights), nullptr};
  Shape shape;
  infer_shapes(op_, operands, {&shape, 1});
  if (residual && !adds_without_repeating(shape, residual->shape)) {
    fail(ErrorCode::BadInput,
         "its result {} does not fit the {} that is added to it; check the inputs' shapes", shape.to_string(),
         residual->shape.to_string());
  }
  frame.resize_output(layer, residual && residual->shape.rank() > shape.rank() ? residual->shape : shape);
  return residual ? residual->as<float>().data() : nullptr;
}

}  // namespace textlite

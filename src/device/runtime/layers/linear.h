#pragma once

#include <optional>
#include <span>

#include "device/base/function_ref.h"
#include "device/graph/tensor_view.h"
#include "device/kernels/dynamic_quantization.h"
#include "device/runtime/layers/number_format.h"
#include "device/runtime/layers/weight_store.h"
#include "device/runtime/node.h"

namespace textlite {

/// The rows that a layer multiplies, each as long as the weights are deep.
struct LinearInput {
  NumberFormat format;
  int64_t rows = 0;
  /// The rows, one after another; or else `gather` writes the one asked for.
  const void* data = nullptr;
  FunctionRef<void(int64_t row, void* to)> gather;
  /// How integer weights quantize float rows.
  kernels::RowRange range = kernels::RowRange::Asymmetric;
};

struct LinearOutput {
  const kernels::PackedWeights* weights = nullptr;
  NumberFormat format;
  void* data = nullptr;
  /// In elements, for `addend` too.
  size_t stride = 0;
  const float* addend = nullptr;
  /// One for each column, where the input and the weights are unscaled: see requantization.h.
  const float* multipliers = nullptr;
};

/// What follows the sum: a function, or a clamp.
struct LinearFinish {
  std::optional<kernels::Unary> function;
  bool clamps = false;
  float low = 0;
  float high = 0;

  static LinearFinish of(const Node& node);
};

/// The most layers that may share one input.
inline constexpr size_t kMaxSharedLayers = 4;

/// output = finish(input x weights + bias + addend), for each output. Their weights are equally deep, and all
/// integer or all float. The input is quantized once for all of them.
void run_linear(const LinearInput& input, std::span<const LinearOutput> outputs, const LinearFinish& finish,
                ThreadPool& threads, void* scratch);

/// The `scratch` that `run_linear` needs.
size_t linear_scratch_bytes(const LinearInput& input, std::span<const LinearOutput> outputs, int threads);

/// The operator of one of a Linear node's layers, without its bias, for `linear_output_shape`.
Operator single_layer_operator(const Node& node);

/// Whether the shapes differ at most in leading axes of size 1.
bool adds_without_repeating(const Shape& sum, const Shape& addend);

/// The shape of a Linear node's output, by its operator's shape rule. Throws if the addend does not fit.
Shape linear_output_shape(const Operator& op, const TensorView& input, const TensorView& weights,
                          const TensorView* addend);

}  // namespace textlite

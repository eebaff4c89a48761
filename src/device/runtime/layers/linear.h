#pragma once

#include <optional>
#include <span>

#include "device/base/function_ref.h"
#include "device/graph/graph.h"
#include "device/runtime/layers/weight_cache.h"
#include "device/runtime/node.h"
#include "device/runtime/operators/number_format.h"

// The GEMM of a linear layer, with its quantization and its epilogue, shared between threads.

namespace textlite {

using operators::NumberFormat;

enum class RowRange { Asymmetric, Symmetric };

/// The int8 quantization that LiteRT gives these values under dynamic quantization.
kernels::Affine dynamic_quantization(const kernels::ElementwiseKernels& simd, const float* values,
                                     size_t count, RowRange range);

/// The rows that a layer multiplies, each as long as the weights are deep.
struct LinearInput {
  NumberFormat format;
  int64_t rows = 0;
  /// The rows, one after another; or else `gather` writes the one asked for.
  const void* data = nullptr;
  FunctionRef<void(int64_t row, void* to)> gather;
  /// How integer weights quantize float rows.
  RowRange range = RowRange::Asymmetric;
};

struct LinearOutput {
  const kernels::PackedWeights* weights = nullptr;
  NumberFormat format;
  void* data = nullptr;
  /// In elements, for `residual` too.
  size_t stride = 0;
  const float* residual = nullptr;
  /// One for each column, where the input and the weights are unscaled: see `requantization_of`.
  const float* multipliers = nullptr;
  /// For a gated linear unit in float: weights of the same shape. The activation is applied to their result
  /// instead, which then multiplies the output.
  const kernels::PackedWeights* gate = nullptr;
};

/// What follows the sum: a function, or a clamp.
struct LinearActivation {
  std::optional<kernels::Unary> function;
  operators::ClampRange bounds;

  void apply(const kernels::ElementwiseKernels& simd, float* values, size_t count) const;
};

/// The most layers that may share one input.
inline constexpr size_t kMaxSharedLayers = 4;

/// output = activation(input x weights + bias + residual), for each output. Their weights are equally deep,
/// and of one type and block size. The input is quantized once for all of them.
void run_linear(const LinearInput& input, std::span<const LinearOutput> outputs,
                const LinearActivation& activation, ThreadPool& threads, void* scratch);

/// The `scratch` that `run_linear` needs.
uint64_t linear_scratch_bytes(const LinearInput& input, std::span<const LinearOutput> outputs, int threads);

/// A layer from 8 bits to 8 bits keeps its sums as whole numbers, and scales them once. That rounds exactly
/// as XNNPACK does on x86; going through real values would flip a few ties, and a deep network magnifies
/// each.
///
/// For each column of one of a Linear node's layers, from its sum to steps of the output. Empty, for all of
/// the node's layers, unless it is of that kind.
std::vector<float> requantization_of(const Graph& graph, const Node& node, size_t layer);

/// Whether the shapes differ at most in leading axes of size 1.
bool adds_without_repeating(const Shape& sum, const Shape& residual);

/// What the kernels of a Linear node share.
class LinearKernel {
 protected:
  explicit LinearKernel(const Node& node);

  /// Sizes a layer's output by its operator's shape rule. Returns the residual, if any, or throws if that
  /// does not fit.
  const float* size_output(Frame& frame, int layer = 0) const;

  /// One layer, without its bias.
  Operator op_;
  LinearActivation activation_;
};

}  // namespace textlite

#include <algorithm>
#include <cmath>

#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

// Softmax, log-softmax and L2 normalization, over the last axis.

namespace textlite::operators {
namespace {

/// `out` may be `in`. `spare` is one more row, to work in.
struct RowTask {
  const float* in;
  float* out;
  float* spare;
  size_t width;
  float beta;
};

void softmax_row(const RowTask& row) { kernels::elementwise().softmax(row.in, row.beta, row.out, row.width); }

void log_softmax_row(const RowTask& row) {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  float low = INFINITY;
  float high = -INFINITY;
  simd.widen_range(row.in, row.width, low, high);
  combine(OpCode::Sub, kernels::Broadcast::Right, row.in, &high, row.out, row.width);
  simd.unary(kernels::Unary::Exp, row.out, row.spare, row.width);
  const float log_total = std::log(simd.sum(row.spare, row.width));
  combine(OpCode::Sub, kernels::Broadcast::Right, row.out, &log_total, row.out, row.width);
}

void l2_normalize_row(const RowTask& row) {
  constexpr float kLeastNorm = 1e-6F;
  const float norm = std::max(std::sqrt(kernels::elementwise().dot(row.in, row.in, row.width)), kLeastNorm);
  combine(OpCode::Div, kernels::Broadcast::Right, row.in, &norm, row.out, row.width);
}

}  // namespace

KernelPtr make_normalization(const Graph& graph, const Operator& op) {
  auto* const normalize = op.code == OpCode::Softmax      ? softmax_row
                          : op.code == OpCode::LogSoftmax ? log_softmax_row
                                                          : l2_normalize_row;
  const Tensor& in_tensor = input_of(graph, op, 0);
  const Tensor& out_tensor = output_of(graph, op);
  if (!is_real(in_tensor.type)) refuse_type(in_tensor);
  if (!is_quantized(in_tensor.type) || !is_quantized(out_tensor.type))
    require_same_type(in_tensor, out_tensor);
  return kernel_from([normalize, input = NumberFormat(in_tensor), output = NumberFormat(out_tensor),
                      beta = op.options.beta](Call& call) {
    const TensorView& in = call.input(0);
    const int64_t count = in.shape.count();
    if (count == 0) return;
    const int64_t width = in.shape[-1];
    const int64_t share = std::max<int64_t>(kElementsPerTask / width, 1) * width;
    void* const out = call.output_data(0);
    float* const buffers = scratch_for<float>(call, 2 * width * call.threads().threads());
    call.threads().for_each((count + share - 1) / share, [&](int64_t task, int thread) {
      float* const buffer = buffers + 2 * width * thread;
      for (int64_t first = task * share; first < std::min((task + 1) * share, count); first += width) {
        float* const result = output.destination(out, first, buffer);
        normalize({input.load(in.data, first, width, buffer), result, buffer + width,
                   static_cast<size_t>(width), beta});
        output.store(result, out, first, width);
      }
    });
  });
}

}  // namespace textlite::operators

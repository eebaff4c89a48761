#include <algorithm>
#include <cmath>

#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

// Softmax, log-softmax and L2 normalization, over the last axis.

namespace textlite::operators {
namespace {

/// `out` may be `in`. `spare` is one more row, to work in.
void normalize_row(const Node& node, const float* in, float* out, float* spare, size_t width) {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  if (node.code == OpCode::Softmax) return simd.softmax(in, node.options.beta, out, width);
  if (node.code == OpCode::L2Normalization) {
    constexpr float kLeastNorm = 1e-6F;
    const float norm = std::max(std::sqrt(simd.dot(in, in, width)), kLeastNorm);
    return combine(OpCode::Div, kernels::Broadcast::Right, in, &norm, out, width);
  }
  float low = INFINITY;
  float high = -INFINITY;
  simd.widen_range(in, width, low, high);
  combine(OpCode::Sub, kernels::Broadcast::Right, in, &high, out, width);
  simd.unary(kernels::Unary::Exp, out, spare, width);
  const float log_total = std::log(simd.sum(spare, width));
  combine(OpCode::Sub, kernels::Broadcast::Right, out, &log_total, out, width);
}

}  // namespace

Kernel make_normalization(const Graph& graph, const Operator& op) {
  const Tensor& in_tensor = input_of(graph, op, 0);
  const Tensor& out_tensor = output_of(graph, op);
  if (!is_real(in_tensor.type)) refuse_type(in_tensor);
  if (!is_quantized(in_tensor.type) || !is_quantized(out_tensor.type))
    require_same_type(in_tensor, out_tensor);
  return [input = NumberFormat(in_tensor), output = NumberFormat(out_tensor)](Frame& frame) {
    const TensorView& in = frame.input(0);
    const int64_t count = in.shape.count();
    if (count == 0) return;
    const int64_t width = in.shape[-1];
    const int64_t share = std::max<int64_t>(kElementsPerTask / width, 1) * width;
    void* const out = frame.output_data(0);
    float* const buffers = frame.scratch<float>(2 * width * frame.threads().threads());
    frame.threads().for_each((count + share - 1) / share, [&](int64_t task, int thread) {
      float* const buffer = buffers + 2 * width * thread;
      for (int64_t first = task * share; first < std::min((task + 1) * share, count); first += width) {
        float* const result = output.destination(out, first, buffer);
        normalize_row(frame.node(), input.load(in.data, first, width, buffer), result, buffer + width, width);
        output.store(result, out, first, width);
      }
    });
  };
}

}  // namespace textlite::operators

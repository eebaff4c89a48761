#include <algorithm>

#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

namespace textlite::operators {
namespace {

/// The values are read as `Loaded`, which is float or int64.
template <typename Loaded>
Kernel conversion_kernel(NumberFormat from, NumberFormat to) {
  return mapping_kernel(kChunk, [=](const void* in, void* out, int64_t first, size_t count) {
    alignas(64) Loaded buffer[kChunk];
    to.store(from.load(in, first, count, to.destination(out, first, buffer)), out, first, count);
  });
}

bool is_floating(DType type) { return is_real(type) && !is_quantized(type); }

}  // namespace

Kernel make_cast(const Graph& graph, const Operator& op) {
  require_number(input_of(graph, op, 0));
  require_number(output_of(graph, op));
  // CAST converts the stored values, and ignores scales.
  const NumberFormat from(input_of(graph, op, 0).type);
  const NumberFormat to(output_of(graph, op).type);
  if (is_floating(to.type) || to.type == DType::Bool) return conversion_kernel<float>(from, to);
  if (!is_floating(from.type)) return conversion_kernel<int64_t>(from, to);
  return mapping_kernel(kChunk, [=](const void* in, void* out, int64_t first, size_t count) {
    float buffer[kChunk];
    int64_t integers[kChunk];
    const float* values = from.load(in, first, count, buffer);
    std::transform(values, values + count, integers, truncate_to_integer);
    to.store(integers, out, first, count);
  });
}

Kernel make_quantize(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  if (!is_real(in.type)) refuse_type(in);
  if (!is_quantized(out.type)) refuse_type(out);
  ScaleTable scales(graph, out);
  if (scales.size() == 1) return conversion_kernel<float>(NumberFormat(in), NumberFormat(out));
  require_type(in, {DType::Float32});
  return [scales = std::move(scales), type = out.type](Frame& frame) {
    scales.quantize(frame.input(0), type, frame.output_data(0));
  };
}

Kernel make_dequantize(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  require_type(out, {DType::Float32});
  if (is_floating(in.type)) return conversion_kernel<float>(NumberFormat(in), NumberFormat(out));
  return [scales = ScaleTable(graph, in)](Frame& frame) {
    const TensorView& stored = frame.input(0);
    auto* reals = frame.out<float>();
    Loops(stored.shape.count())
        .for_each_run(frame.threads(), kMaxElements, [&](const Offsets& at, int64_t count) {
          scales.dequantize(stored, stored.type, at[0], count, reals + at[0]);
        });
  };
}

}  // namespace textlite::operators

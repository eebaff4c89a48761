#include <algorithm>

#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

namespace textlite::operators {
namespace {

using ConvertChunk = void (*)(const FormatChange&, const void* in, void* out, int64_t first, size_t count);

template <typename T>
void convert_through(const FormatChange& conversion, const void* in, void* out, int64_t first, size_t count) {
  alignas(64) T buffer[kChunk];
  const T* values = conversion.from.load(in, first, count, conversion.to.destination(out, first, buffer));
  conversion.to.store(values, out, first, count);
}

void convert_truncating(const FormatChange& conversion, const void* in, void* out, int64_t first,
                        size_t count) {
  float buffer[kChunk];
  int64_t integers[kChunk];
  const float* values = conversion.from.load(in, first, count, buffer);
  std::transform(values, values + count, integers, truncate_to_integer);
  conversion.to.store(integers, out, first, count);
}

KernelPtr conversion_kernel(const FormatChange& conversion, ConvertChunk convert) {
  return kernel_from([=](Call& call) {
    const void* in = call.input(0).data;
    void* out = call.output_data(0);
    Loops(call.output_shape(0).count())
        .for_each_run(call.threads(), kChunk,
                      [&](const Offsets& at, int64_t count) { convert(conversion, in, out, at[0], count); });
  });
}

bool is_floating(DType type) { return is_real(type) && !is_quantized(type); }

/// CAST converts the stored values, and ignores scales.
NumberFormat raw_format(const Tensor& tensor) {
  if (!is_real(tensor.type) && !is_integer(tensor.type)) refuse_type(tensor);
  return NumberFormat(tensor.type);
}

}  // namespace

KernelPtr make_cast(const Graph& graph, const Operator& op) {
  const FormatChange conversion{raw_format(input_of(graph, op, 0)), raw_format(output_of(graph, op))};
  const DType to = conversion.to.type;
  if (is_floating(to) || to == DType::Bool) return conversion_kernel(conversion, convert_through<float>);
  return conversion_kernel(conversion,
                           is_floating(conversion.from.type) ? convert_truncating : convert_through<int64_t>);
}

KernelPtr make_quantize(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  if (!is_real(in.type)) refuse_type(in);
  if (!is_quantized(out.type)) refuse_type(out);
  ScaleTable scales(graph, out);
  if (scales.size() == 1)
    return conversion_kernel({NumberFormat(in), NumberFormat(out)}, convert_through<float>);
  require_type(in, {DType::Float32});
  return kernel_from([scales = std::move(scales), type = out.type](Call& call) {
    scales.quantize(call.input(0), type, call.output_data(0));
  });
}

KernelPtr make_dequantize(const Graph& graph, const Operator& op) {
  const Tensor& in = input_of(graph, op, 0);
  const Tensor& out = output_of(graph, op);
  require_type(out, {DType::Float32});
  if (is_floating(in.type))
    return conversion_kernel({NumberFormat(in), NumberFormat(out)}, convert_through<float>);
  return kernel_from([scales = ScaleTable(graph, in)](Call& call) {
    const TensorView& stored = call.input(0);
    auto* reals = call.out<float>();
    Loops(stored.shape.count())
        .for_each_run(call.threads(), kMaxElements, [&](const Offsets& at, int64_t count) {
          scales.dequantize(stored, stored.type, at[0], count, reals + at[0]);
        });
  });
}

}  // namespace textlite::operators

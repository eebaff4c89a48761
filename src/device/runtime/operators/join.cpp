#include <optional>
#include <vector>

#include "device/base/error.h"
#include "device/graph/operands.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"
#include "device/runtime/operators/number_format.h"

// CONCATENATION and PACK, and their inverses. Seen as a matrix that is cut before the axis, the whole tensor
// is its parts side by side.

namespace textlite::operators {
namespace {

/// Old converters give each input of a CONCATENATION a scale of its own.
std::optional<FormatChange> rescaling_between(const Tensor& part, const Tensor& whole) {
  const Quantization& from = part.quantization;
  const Quantization& to = whole.quantization;
  if (!is_quantized(whole.type) || !from.present() || !to.present()) return std::nullopt;
  if (from.scales == to.scales && from.zero_point() == to.zero_point()) return std::nullopt;
  return FormatChange{NumberFormat(part), NumberFormat(whole)};
}

Loops block_loops(int64_t rows, int64_t columns, const Offsets& row_strides) {
  Loops loops;
  loops.add_axis(rows, row_strides);
  loops.add_axis(columns, {1, 1});
  return loops;
}

void copy_rescaled(const FormatChange& rescaling, const Loops& loops, void* out, int64_t out_start,
                   const void* in) {
  const bool is_contiguous = loops.steps()[0] == 1;
  loops.for_each_run(is_contiguous ? kChunk : 1, [&](const Offsets& at, int64_t count) {
    float buffer[kChunk];
    rescaling.to.store(rescaling.from.load(in, at[1], count, buffer), out, out_start + at[0], count);
  });
}

}  // namespace

KernelPtr make_join(const Graph& graph, const Operator& op) {
  if (op.options.activation != Activation::None)
    fail(ErrorCode::Unsupported, "a fused activation is not supported");
  const Tensor& out = output_of(graph, op);
  std::vector<std::optional<FormatChange>> rescalings;
  for (const TensorId input : op.inputs) {
    require_same_type(graph.tensors[input], out);
    rescalings.push_back(rescaling_between(graph.tensors[input], out));
  }
  return kernel_from([rescalings = std::move(rescalings), size = copied_element_size(graph, op, out),
                      axis = op.options.axis](Call& call) {
    const Shape& whole = call.output_shape(0);
    if (whole.count() == 0) return;
    const int64_t rows = whole.count(0, resolve_axis(axis, whole.rank()));
    int64_t first_column = 0;
    for (int index = 0; index < std::ssize(rescalings); ++index) {
      const TensorView& part = call.input(index);
      const int64_t columns = part.shape.count() / rows;
      const Loops loops = block_loops(rows, columns, {whole.count() / rows, columns});
      if (const auto& rescaling = rescalings[index]) {
        copy_rescaled(*rescaling, loops, call.output_data(0), first_column, part.data);
      } else {
        copy_elements(loops, call.output_data(0), part.data, size, call.threads(), {.out = first_column});
      }
      first_column += columns;
    }
  });
}

KernelPtr make_split(const Graph& graph, const Operator& op) {
  const int source = op.code == OpCode::Split ? 1 : 0;
  const size_t size = copied_element_size(graph, op, input_of(graph, op, source));
  return kernel_from([source, size, code = op.code, fixed_axis = op.options.axis,
                      parts = std::ssize(op.outputs)](Call& call) {
    const TensorView& whole = call.input(source);
    if (whole.shape.count() == 0) return;
    const int rank = whole.shape.rank();
    const int axis = code == OpCode::Unpack ? resolve_axis(fixed_axis, rank)
                                            : resolve_axis(call.input(code == OpCode::Split ? 0 : 2), rank);
    const int64_t rows = whole.shape.count(0, axis);
    int64_t first_column = 0;
    for (int index = 0; index < parts; ++index) {
      const int64_t columns = call.output_shape(index).count() / rows;
      copy_elements(block_loops(rows, columns, {columns, whole.shape.count() / rows}),
                    call.output_data(index), whole.data, size, call.threads(), {.in = first_column});
      first_column += columns;
    }
  });
}

}  // namespace textlite::operators

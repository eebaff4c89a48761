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

struct Rescaling {
  NumberFormat from;
  NumberFormat to;
};

/// Old converters give each input of a CONCATENATION a scale of its own.
std::optional<Rescaling> rescaling_between(const Tensor& part, const Tensor& whole) {
  const Quantization& from = part.quantization;
  const Quantization& to = whole.quantization;
  if (!is_quantized(whole.type) || !from.present() || !to.present()) return std::nullopt;
  if (from.scales == to.scales && from.zero_point() == to.zero_point()) return std::nullopt;
  return Rescaling{NumberFormat(part), NumberFormat(whole)};
}

Loops block_loops(int64_t rows, int64_t columns, const Offsets& row_strides, const Offsets& origin) {
  Loops loops;
  loops.origin = origin;
  loops.add_axis(rows, row_strides);
  loops.add_axis(columns, {1, 1});
  return loops;
}

void copy_rescaled(const Rescaling& rescaling, const Loops& loops, void* out, const void* in) {
  const bool is_contiguous = loops.steps()[0] == 1;
  loops.for_each_run(is_contiguous ? kChunk : 1, [&](const Offsets& at, int64_t count) {
    float buffer[kChunk];
    rescaling.to.store(rescaling.from.load(in, at[1], count, buffer), out, at[0], count);
  });
}

}  // namespace

Kernel make_join(const Graph& graph, const Operator& op) {
  if (op.options.activation != Activation::None)
    fail(ErrorCode::Unsupported, "a fused activation is not supported");
  const Tensor& out = output_of(graph, op);
  std::vector<std::optional<Rescaling>> rescalings;
  for (const TensorId input : op.inputs) {
    require_same_type(graph.tensors[input], out);
    rescalings.push_back(rescaling_between(graph.tensors[input], out));
  }
  return [rescalings = std::move(rescalings), size = copied_element_size(graph, op, out)](Frame& frame) {
    const Shape& whole = frame.output_shape(0);
    if (whole.count() == 0) return;
    const int64_t rows = whole.count(0, resolve_axis(frame.node().options.axis, whole.rank()));
    int64_t first_column = 0;
    for (int index = 0; index < std::ssize(rescalings); ++index) {
      const TensorView& part = frame.input(index);
      const int64_t columns = part.shape.count() / rows;
      const Loops loops = block_loops(rows, columns, {whole.count() / rows, columns}, {first_column, 0});
      if (const auto& rescaling = rescalings[index]) {
        copy_rescaled(*rescaling, loops, frame.output_data(0), part.data);
      } else {
        copy_elements(loops, frame.output_data(0), part.data, size, frame.threads());
      }
      first_column += columns;
    }
  };
}

Kernel make_split(const Graph& graph, const Operator& op) {
  const int source = op.code == OpCode::Split ? 1 : 0;
  return [source, size = copied_element_size(graph, op, input_of(graph, op, source))](Frame& frame) {
    const Node& node = frame.node();
    const TensorView& whole = frame.input(source);
    if (whole.shape.count() == 0) return;
    const int rank = whole.shape.rank();
    const int axis = node.code == OpCode::Unpack
                         ? resolve_axis(node.options.axis, rank)
                         : resolve_axis(frame.input(node.code == OpCode::Split ? 0 : 2), rank);
    const int64_t rows = whole.shape.count(0, axis);
    int64_t first_column = 0;
    for (int index = 0; index < std::ssize(node.outputs); ++index) {
      const int64_t columns = frame.output_shape(index).count() / rows;
      copy_elements(block_loops(rows, columns, {columns, whole.shape.count() / rows}, {0, first_column}),
                    frame.output_data(index), whole.data, size, frame.threads());
      first_column += columns;
    }
  };
}

}  // namespace textlite::operators

#include "device/runtime/layers/make_kernel.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/graph/graph_editor.h"
#include "device/kernels/gemm.h"
#include "device/runtime/operators/factory.h"

namespace textlite {
namespace {

Kernel make_constant_layer(const Graph& graph, const Node& node, WeightCache& weights) {
  if (node.code != OpCode::Conv2d) return make_fully_connected(graph, node, weights);
  return suits_winograd(graph, node) ? make_winograd(graph, node, weights)
                                     : make_convolution(graph, node, weights);
}

/// A layer whose weights or bias another operator computes. They are packed anew on every run, so this is the
/// one kernel that allocates; constant folding removes the usual case, a constant's DEQUANTIZE, beforehand.
Kernel make_computed_layer(const Graph& graph, Node node) {
  Graph operands;
  for (std::vector<TensorId>* ids : {&node.inputs, &node.outputs}) {
    for (TensorId& id : *ids) {
      if (id == kNoTensor) continue;
      Tensor tensor = graph.tensors[id];
      TensorId& block_scales = tensor.quantization.block_scales;
      if (block_scales != kNoTensor) block_scales = operands.add(graph.tensors.at(block_scales));
      id = operands.add(std::move(tensor));
    }
  }
  return [node = std::move(node), operands = std::move(operands)](Frame& frame) {
    Graph known = operands;
    for (int index = 0; index < Node::kLinearOperands; ++index) {
      if (node.inputs[index] == kNoTensor) continue;
      const TensorView& value = frame.input(index);
      GraphEditor(known).set_constant(node.inputs[index], value.shape, Bytes(value.as<uint8_t>(), nullptr));
    }
    WeightCache weights;
    make_constant_layer(known, node, weights)(frame);
  };
}

void run_layer_norm(Frame& frame) {
  const Shape& shape = frame.input(0).shape;
  const int64_t width = frame.input(1).shape.count();
  if (shape.rank() == 0 || shape[-1] != width) {
    fail(ErrorCode::Damaged, "the input {} does not fit a scale of {} values", shape.to_string(), width);
  }
  frame.resize_output(0, shape);
  const float* const in = frame.in<float>(0);
  const float* const scale = frame.in<float>(1);
  const float* const shift = frame.node().input(2) != kNoTensor ? frame.in<float>(2) : nullptr;
  float* const out = frame.out<float>();
  const auto norm =
      frame.node().centres ? kernels::elementwise().layer_norm : kernels::elementwise().rms_norm;
  kernels::share_rows(frame.threads(), shape.count() / width, width, [&](int64_t first, int64_t rows, int) {
    norm(in + first * width, scale, shift, frame.node().epsilon, out + first * width, width, rows);
  });
}

void run_rope(Frame& frame) {
  const Shape& shape = frame.input(0).shape;
  const Shape& table = frame.input(1).shape;
  if (shape.rank() != 4 || shape[3] % 2 != 0 || table != Shape{1, shape[1], 1, shape[3]} ||
      table != frame.input(2).shape) {
    fail(ErrorCode::BadInput, "the heads {} do not fit the angles {}; check the inputs' shapes",
         shape.to_string(), table.to_string());
  }
  frame.resize_output(0, shape);
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  const int64_t size = shape[3];
  const int64_t half = size / 2;
  const int64_t width = shape[2] * size;
  kernels::share_rows(frame.threads(), shape.count(0, 2), width, [&](int64_t first, int64_t rows, int) {
    for (int64_t row = first; row < first + rows; ++row) {
      const float* const cosines = frame.in<float>(1) + row % shape[1] * size;
      const float* const sines = frame.in<float>(2) + row % shape[1] * size;
      const float* in = frame.in<float>(0) + row * width;
      float* out = frame.out<float>() + row * width;
      for (const float* const end = in + width; in != end; in += size, out += size) {
        simd.binary(kernels::Binary::Mul, kernels::Broadcast::None, in, cosines, out, size);
        simd.add_product(in + half, sines, out, half);
        simd.add_product(in, sines + half, out + half, half);
      }
    }
  });
}

void run_first_rows(Frame& frame) {
  const int row_axis = frame.node().options.axis;
  const std::span<const PackedSequence> sequences = frame.sequences();
  const int64_t rows = sequences.back().first_row + sequences.back().length;
  Shape shape = frame.input(0).shape;
  if (shape.rank() <= row_axis || shape.count(0, row_axis + 1) != rows) {
    fail(ErrorCode::Damaged, "the input {} has no row for each token", shape.to_string());
  }
  shape[row_axis] = static_cast<int32_t>(sequences.size());
  frame.resize_output(0, shape);
  const size_t row_bytes = frame.input(0).bytes / rows;
  auto* out = frame.out<uint8_t>();
  for (const PackedSequence& sequence : sequences) {
    out = std::copy_n(frame.in<uint8_t>(0) + sequence.first_row * row_bytes, row_bytes, out);
  }
}

}  // namespace

bool has_kernel(const Operator& op) {
  return op.code == OpCode::FullyConnected || op.code == OpCode::Conv2d || op.code == OpCode::BatchMatmul ||
         Node{op}.is_alias() || operators::find_factory(op) != nullptr;
}

Kernel make_kernel(const Graph& graph, const Node& node, WeightCache& weights) {
  switch (node.kind) {
    case NodeKind::Linear:
      return node.has_constant_weights(graph) ? make_constant_layer(graph, node, weights)
                                              : make_computed_layer(graph, node);
    case NodeKind::LayerNorm:
      return run_layer_norm;
    case NodeKind::Rope:
      return run_rope;
    case NodeKind::Attention:
      return run_attention;
    case NodeKind::FirstRows:
      return run_first_rows;
    case NodeKind::NGramEmbedding:
      return operators::make_ngram_embedding(graph, node);
    case NodeKind::HashedEmbedding:
      return operators::make_hashed_embedding(graph, node);
    case NodeKind::Plain:
      break;
  }
  if (node.code == OpCode::BatchMatmul) return make_batch_matmul(graph, node, weights);
  if (!node.is_alias()) return operators::find_factory(node)(graph, node);

  const DType from = graph.tensors[node.inputs[0]].type;
  const DType to = graph.tensors[node.outputs[0]].type;
  if (from != to) fail(ErrorCode::Damaged, "it cannot turn {} into {}", name_of(from), name_of(to));
  return nullptr;
}

}  // namespace textlite

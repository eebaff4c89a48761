
#include "device/base/error.h"
#include "device/kernels/gemm.h"
#include "device/runtime/layers/linear.h"
#include "device/runtime/layers/make_kernel.h"

namespace textlite {
namespace {

/// Which of an operand's matrices goes into the output's matrix number `index`.
int64_t broadcast_matrix(const Shape& operand, const Shape& output, int64_t index) {
  int64_t matrix = 0;
  int64_t stride = 1;
  for (int axis = -3; axis >= -operand.rank(); --axis) {
    if (operand[axis] > 1) matrix += index % output[axis] * stride;
    stride *= operand[axis];
    index /= output[axis];
  }
  return matrix;
}

int64_t matrix_count(const Shape& shape) { return shape.count(0, shape.rank() - 2); }
int64_t matrix_size(const Shape& shape) { return shape.count(shape.rank() - 2, shape.rank()); }

/// Both sides in float. Quantized ones are decoded a matrix at a time, which is exact.
class FloatBatchMatmul {
 public:
  FloatBatchMatmul(const Graph& graph, const Node& node)
      : formats_{NumberFormat::of_activation(graph.tensors[node.inputs[0]]),
                 NumberFormat::of_activation(graph.tensors[node.inputs[1]])},
        output_format_(NumberFormat::of_activation(graph.tensors[node.outputs[0]])) {}

  void operator()(Frame& frame) const {
    const Shape& shape = frame.output_shape(0);
    if (shape.count() == 0) return;
    const int64_t size = matrix_size(shape);
    const int64_t left_room = room_for(formats_[0], frame.input(0).shape);
    const int64_t right_room = room_for(formats_[1], frame.input(1).shape);
    const int64_t room = kernels::kGemmScratch + left_room + right_room + room_for(output_format_, shape);
    ThreadPool& threads = frame.threads();
    auto* const scratch = frame.scratch<float>(threads.threads() * room);

    const auto multiply = [&](int64_t index, int thread) {
      float* const own = scratch + thread * room;
      float* const decoded = own + kernels::kGemmScratch;
      void* const stored = frame.out<uint8_t>() + index * size * output_format_.size();
      float* const out =
          output_format_.is_float() ? static_cast<float*>(stored) : decoded + left_room + right_room;
      kernels::gemm_on_one_thread(tiles_, matrix(frame, 0, index, decoded),
                                  matrix(frame, 1, index, decoded + left_room), out, shape[-1],
                                  kernels::Accumulate::No, own);
      if (!output_format_.is_float()) output_format_.store(out, stored, 0, size);
    };
    if (shape.count() * frame.input(0).shape[-1] >= kernels::kWorkWorthSharing) {
      return threads.for_each(matrix_count(shape), multiply);
    }
    for (int64_t index = 0; index < matrix_count(shape); ++index) multiply(index, 0);
  }

 private:
  static int64_t room_for(const NumberFormat& format, const Shape& shape) {
    return format.is_float() ? 0 : kernels::round_up(matrix_size(shape), kernels::kCacheLine);
  }

  kernels::MatrixView matrix(const Frame& frame, int operand, int64_t index, float* decoded) const {
    const NumberFormat& format = formats_[operand];
    const Shape& shape = frame.input(operand).shape;
    const int64_t start = broadcast_matrix(shape, frame.output_shape(0), index) * matrix_size(shape);
    const void* const stored = frame.in<uint8_t>(operand) + start * format.size();
    if (!format.is_float()) format.load_into(stored, 0, matrix_size(shape), decoded);
    const auto view = kernels::MatrixView::row_major(
        format.is_float() ? static_cast<const float*>(stored) : decoded, shape[-2], shape[-1]);
    const Options& options = frame.node().options;
    return (operand == 0 ? options.transpose_left : options.transpose_right) ? view.transposed() : view;
  }

  const kernels::FloatGemmKernels& tiles_ = kernels::active_kernels().float_gemm;
  NumberFormat formats_[2];
  NumberFormat output_format_;
};

/// Float rows times constant int8 matrices: dynamic quantization, as in FULLY_CONNECTED.
class DynamicBatchMatmul {
 public:
  DynamicBatchMatmul(const Tensor& right, const Options& options, WeightCache& store) {
    if (!right.is_constant() || right.shape.rank() < 2) {
      fail(ErrorCode::Unsupported, "with a float left side, the int8 '{}' must be constant", right.name);
    }
    const int column_axis = right.shape.rank() - (options.transpose_right ? 2 : 1);
    kernels::WeightSource source{.type = DType::Int8,
                                 .columns = right.shape[column_axis],
                                 .depth = right.shape[options.transpose_right ? -1 : -2],
                                 .scales = right.quantization.scales};
    if (source.scales.size() == 1) source.scales.resize(source.columns, right.quantization.scale());
    const bool per_column = right.quantization.scales.size() == 1 || right.quantization.axis == column_axis;
    if (!per_column || source.scales.size() != source.columns || right.quantization.zero_point() != 0 ||
        source.depth > kernels::kMaxIntegerDepth || matrix_count(right.shape) > kMaxMatrices) {
      fail(ErrorCode::Unsupported, "the int8 '{}' needs zero point 0, and one scale or one for each column",
           right.name);
    }
    const int64_t size = matrix_size(right.shape);
    for (int64_t index = 0; index < matrix_count(right.shape); ++index) {
      source.data = right.data.slice(index * size, size);
      if (!options.transpose_right) source.data = transposed(source.data, source.depth, source.columns);
      matrices_.push_back(store.add(source));
    }
  }

  void operator()(Frame& frame) const {
    const Shape& shape = frame.output_shape(0);
    const Shape& left_shape = frame.input(0).shape;
    for (int64_t index = 0; shape.count() > 0 && index < matrix_count(shape); ++index) {
      const float* const left =
          frame.in<float>(0) + broadcast_matrix(left_shape, shape, index) * matrix_size(left_shape);
      const auto gather_column = [&](int64_t row, void* to) {
        for (int64_t k = 0; k < left_shape[-2]; ++k)
          static_cast<float*>(to)[k] = left[k * left_shape[-1] + row];
      };
      const LinearInput input{.rows = shape[-2],
                              .data = frame.node().options.transpose_left ? nullptr : left,
                              .gather = gather_column};
      const LinearOutput output{
          .weights = matrices_[broadcast_matrix(frame.input(1).shape, shape, index)].get(),
          .data = frame.out<float>() + index * matrix_size(shape),
          .stride = static_cast<size_t>(shape[-1])};
      run_linear(input, {&output, 1}, {}, frame.threads(),
                 frame.scratch(linear_scratch_bytes(input, {&output, 1}, frame.threads().threads())));
    }
  }

 private:
  static constexpr int64_t kMaxMatrices = 1 << 16;

  static Bytes transposed(const Bytes& matrix, int32_t rows, int32_t columns) {
    std::vector<uint8_t> result(matrix.size());
    kernels::transpose_items<uint8_t>(matrix.data(), columns, rows, columns, result.data(), rows);
    return Bytes::own(std::move(result));
  }

  std::vector<SharedWeights> matrices_;
};

}  // namespace

Kernel make_batch_matmul(const Graph& graph, const Node& node, WeightCache& weights) {
  const Tensor& right = graph.tensors[node.inputs[1]];
  if (graph.tensors[node.inputs[0]].type == DType::Float32 && right.type == DType::Int8 &&
      graph.tensors[node.outputs[0]].type == DType::Float32) {
    return DynamicBatchMatmul(right, node.options, weights);
  }
  return FloatBatchMatmul(graph, node);
}

}  // namespace textlite

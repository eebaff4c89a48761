#include "device/tflite/tensor_checks.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/graph/string_tensor.h"

namespace textlite {
namespace {

void check_constant(const Tensor& tensor, int64_t count) {
  if (tensor.type == DType::String) {
    const StringTensor strings(view_of(tensor));
  } else if (bits_of(tensor.type) > 0 && tensor.data.size() != byte_size(tensor.type, count)) {
    fail(ErrorCode::Damaged, "it holds {} bytes, but {} {} needs {}", tensor.data.size(),
         name_of(tensor.type), tensor.shape.to_string(), byte_size(tensor.type, count));
  }
}

void check_scales(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  const size_t count = quantization.scales.size();
  if (quantization.zero_points.size() != count) {
    fail(ErrorCode::Damaged, "it has {} scales but {} zero points", count, quantization.zero_points.size());
  }
  const int axis = quantization.axis;
  const bool has_axis = axis >= 0 && axis < std::max(tensor.shape.rank(), 1);
  if (!has_axis || (count > 1 && count != tensor.shape[axis])) {
    fail(ErrorCode::Damaged, "its {} scales do not fit axis {} of the shape {}", count, axis,
         tensor.shape.to_string());
  }
  if (!std::ranges::all_of(quantization.scales, [](float scale) { return std::isfinite(scale); })) {
    fail(ErrorCode::Damaged, "one of its scales is not a finite number");
  }
  // Wider than the type's own range, since old files keep signed values in unsigned tensors.
  const int64_t limit = int64_t{1} << std::clamp(bits_of(tensor.type), 8, 31);
  for (const int64_t zero_point : quantization.zero_points) {
    if (zero_point <= -limit || zero_point >= limit) {
      fail(ErrorCode::Damaged, "its zero point {} does not fit {}", zero_point, name_of(tensor.type));
    }
  }
}

void check_blocks(const Tensor& tensor, const Graph& graph) {
  const Quantization& quantization = tensor.quantization;
  if (tensor.shape.rank() == 0 || tensor.shape[-1] % quantization.block_size != 0) {
    fail(ErrorCode::Damaged, "blocks of {} do not divide the shape {}", quantization.block_size,
         tensor.shape.to_string());
  }
  const int64_t blocks = tensor.shape.count() / quantization.block_size;
  const auto has_value_for_each_block = [&](TensorId id) {
    return id >= 0 && id < graph.tensors.size() && graph.tensors[id].is_constant() &&
           graph.tensors[id].shape.count() == blocks;
  };
  if (!has_value_for_each_block(quantization.block_scales) ||
      (quantization.block_zero_points != kNoTensor &&
       !has_value_for_each_block(quantization.block_zero_points))) {
    fail(ErrorCode::Damaged, "it lacks a scale or a zero point for some of its {} blocks", blocks);
  }
  if (const DType type = graph.tensors[quantization.block_scales].type; type != DType::Float16) {
    fail(ErrorCode::Unsupported, "its blocks have {} scales, and textlite reads only float16", name_of(type));
  }
}

}  // namespace

void check_tensor(const Tensor& tensor, const Graph& graph) {
  const int64_t count = tensor.shape.count();
  if (tensor.is_constant()) check_constant(tensor, count);
  if (!tensor.quantization.scales.empty()) check_scales(tensor);
  if (tensor.quantization.block_size > 0) check_blocks(tensor, graph);
}

}  // namespace textlite

#include "device/runtime/operators/scale_table.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/base/half.h"
#include "device/runtime/operators/storage.h"

namespace textlite::operators {

ScaleTable::ScaleTable(const Graph& graph, const Tensor& tensor) {
  if (!is_quantized(tensor.type) && tensor.type != DType::Int4) refuse_type(tensor);
  if (!tensor.quantization.present()) fail(ErrorCode::Damaged, "the tensor '{}' has no scale", tensor.name);
  if (tensor.quantization.block_size > 0) {
    read_blocks(graph, tensor);
  } else {
    read_channels(tensor);
  }
}

void ScaleTable::read_blocks(const Graph& graph, const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  block_size_ = quantization.block_size;
  size_ = tensor.shape.count() / block_size_;
  const auto id = static_cast<size_t>(quantization.block_scales);
  if (size_ == 0 || tensor.shape.rank() == 0 || tensor.shape[-1] % block_size_ != 0 ||
      id >= graph.tensors.size() || graph.tensors[id].type != DType::Float16 ||
      graph.tensors[id].data.size() != size_ * sizeof(uint16_t)) {
    fail(ErrorCode::Damaged, "the tensor '{}' {} lacks a float16 scale for each block of {}", tensor.name,
         tensor.shape.to_string(), block_size_);
  }
  if (quantization.block_zero_points != kNoTensor) {
    fail(ErrorCode::Unsupported, "the blocks of '{}' have zero points, which are not supported", tensor.name);
  }
  block_scales_ = graph.tensors[id].data;
}

void ScaleTable::read_channels(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  const std::vector<int64_t>& zero_points = quantization.zero_points;
  size_ = quantization.scales.size();
  if (size_ > 1) {
    axis_ = quantization.axis;
    if (axis_ < 0 || axis_ >= tensor.shape.rank() || static_cast<size_t>(tensor.shape[axis_]) != size_ ||
        (zero_points.size() > 1 && zero_points.size() != size_)) {
      fail(ErrorCode::Damaged, "{} scales and {} zero points do not fit axis {} of the tensor '{}' {}", size_,
           zero_points.size(), axis_, tensor.name, tensor.shape.to_string());
    }
  }
  channels_.reserve(size_);
  for (size_t channel = 0; channel < size_; ++channel) {
    const int64_t zero_point = zero_points.size() == size_ ? zero_points[channel] : quantization.zero_point();
    channels_.push_back(checked_affine(tensor, quantization.scales[channel], zero_point));
  }
}

kernels::Affine ScaleTable::affine(size_t group) const {
  group %= size_;
  if (block_size_ == 0) return channels_[group];
  return {float16_to_float(block_scales_.as<uint16_t>()[group]), 0};
}

int64_t ScaleTable::group_length(const Shape& shape) const {
  if (block_size_ > 0) return block_size_;
  return size_ == 1 ? kMaxElements : shape.count(axis_ + 1, shape.rank());
}

void ScaleTable::dequantize(const TensorView& tensor, DType type, int64_t first, int64_t count,
                            float* out) const {
  const int64_t length = group_length(tensor.shape);
  if (length == 1 && block_size_ == 0) {
    // Scales along the last axis: neighbours share none, so a call for each group would be slow.
    Storage(type).load_into(tensor.data, first, count, out);
    size_t channel = first % size_;
    for (float& value : std::span(out, count)) {
      value = channels_[channel].scale * (value - static_cast<float>(channels_[channel].zero_point));
      if (++channel == size_) channel = 0;
    }
    return;
  }
  for (int64_t done = 0; done < count;) {
    const int64_t element = first + done;
    const int64_t run = std::min(count - done, length - element % length);
    Storage(type, affine(element / length)).load_into(tensor.data, element, run, out + done);
    done += run;
  }
}

void ScaleTable::quantize(const TensorView& reals, DType type, void* out) const {
  const int64_t length = group_length(reals.shape);
  const int64_t count = reals.shape.count();
  for (int64_t first = 0; first < count; first += length) {
    Storage(type, affine(first / length))
        .store(reals.as<float>().data() + first, out, first, std::min(length, count - first));
  }
}

}  // namespace textlite::operators

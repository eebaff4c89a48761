#include "device/runtime/operators/number_format.h"

#include <algorithm>
#include <cmath>

#include "device/base/error.h"
#include "device/base/half.h"

namespace textlite::operators {
namespace {

template <typename T>
const T* typed(const void* data, int64_t first) {
  return static_cast<const T*>(data) + first;
}

template <typename T>
T* typed(void* data, int64_t first) {
  return static_cast<T*>(data) + first;
}

template <typename From, typename To>
void cast_values(const From* in, To* out, size_t count) {
  std::transform(in, in + count, out, [](From value) { return static_cast<To>(value); });
}

/// Booleans are bytes here, since a file may hold other values than 0 and 1.
template <typename From, typename To>
void mark_nonzero(const From* in, To* out, size_t count) {
  std::transform(in, in + count, out, [](From value) { return static_cast<To>(value != 0); });
}

/// Two values to a byte, the low half first.
void dequantize_int4(const uint8_t* bytes, int64_t first, kernels::Affine affine, float* out, size_t count) {
  for (size_t index = 0; index < count; ++index) {
    const size_t element = first + index;
    const int nibble = (bytes[element / 2] >> (element % 2 * 4)) & 0xF;
    out[index] = affine.scale * static_cast<float>((nibble ^ 8) - 8 - affine.zero_point);
  }
}

kernels::Affine checked_affine(const Tensor& tensor, float scale, int64_t zero_point) {
  const int64_t levels = int64_t{1} << std::min(bits_of(tensor.type), 16);
  const int64_t lowest = tensor.type == DType::UInt8 ? 0 : -levels / 2;
  // Converters give a scale of 0 to weights that are all 0.
  const bool scale_fits = std::isfinite(scale) && (scale > 0 || (scale == 0 && tensor.is_constant()));
  if (!scale_fits || zero_point < lowest || zero_point >= lowest + levels) {
    fail(ErrorCode::Damaged, "the scale {} and zero point {} do not suit the {} tensor '{}'", scale,
         zero_point, name_of(tensor.type), tensor.name);
  }
  return {scale, static_cast<int32_t>(zero_point)};
}

[[noreturn]] void refuse_conversion(DType type) {
  fail(ErrorCode::Unsupported, "arithmetic on {} is not supported", name_of(type));
}

}  // namespace

bool is_quantized(DType type) { return type == DType::Int8 || type == DType::UInt8 || type == DType::Int16; }

bool is_real(DType type) {
  return type == DType::Float32 || type == DType::Float16 || type == DType::BFloat16 || is_quantized(type);
}

bool is_integer(DType type) { return type == DType::Int32 || type == DType::Int64 || type == DType::Bool; }

int64_t truncate_to_integer(float value) {
  if (std::abs(value) < 0x1p63F) return static_cast<int64_t>(value);
  if (std::isnan(value)) return 0;
  return value > 0 ? INT64_MAX : INT64_MIN;
}

void require_number(const Tensor& tensor) {
  if (!is_real(tensor.type) && !is_integer(tensor.type)) refuse_type(tensor);
}

NumberFormat::NumberFormat(const Tensor& tensor) : type(tensor.type) {
  require_number(tensor);
  const Quantization& quantization = tensor.quantization;
  if (!is_quantized(type) || !quantization.present()) return;
  if (quantization.scales.size() != 1) {
    fail(ErrorCode::Unsupported, "the tensor '{}' has several scales, but may have only one here",
         tensor.name);
  }
  affine = checked_affine(tensor, quantization.scale(), quantization.zero_point());
}

NumberFormat NumberFormat::of_activation(const Tensor& tensor) {
  if (tensor.type == DType::Float32) return {};
  if (tensor.type != DType::Int8 && tensor.type != DType::UInt8 && tensor.type != DType::Int16) {
    fail(ErrorCode::Unsupported, "it cannot take '{}' as {}", tensor.name, name_of(tensor.type));
  }
  const Quantization& quantization = tensor.quantization;
  const int64_t zero_point = quantization.zero_points.empty() ? 0 : quantization.zero_points[0];
  const int64_t lowest = tensor.type == DType::Int8 ? -128 : 0;
  const int64_t highest = tensor.type == DType::Int16 ? 0 : lowest + 255;
  if (quantization.scales.size() != 1 || !std::isnormal(quantization.scale()) || quantization.scale() < 0 ||
      zero_point < lowest || zero_point > highest) {
    fail(ErrorCode::Damaged, "the {} tensor '{}' needs one positive scale, and a zero point from {} to {}",
         name_of(tensor.type), tensor.name, lowest, highest);
  }
  return {tensor.type, {quantization.scale(), quantization.zero_point()}};
}

const float* NumberFormat::load(const void* data, int64_t first, size_t count, float* buffer) const {
  if (type == DType::Float32) return typed<float>(data, first);
  load_into(data, first, count, buffer);
  return buffer;
}

void NumberFormat::load_into(const void* data, int64_t first, size_t count, float* out) const {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  switch (type) {
    case DType::Float32:
      std::copy_n(typed<float>(data, first), count, out);
      return;
    case DType::Float16:
      return simd.widen_float16(typed<uint16_t>(data, first), out, count);
    case DType::BFloat16:
      std::ranges::transform(std::span(typed<uint16_t>(data, first), count), out, bfloat16_to_float);
      return;
    case DType::Int4:
      return dequantize_int4(typed<uint8_t>(data, 0), first, affine, out, count);
    case DType::Int8:
      return simd.dequantize_int8(typed<int8_t>(data, first), affine, out, count);
    case DType::UInt8:
      return simd.dequantize_uint8(typed<uint8_t>(data, first), affine, out, count);
    case DType::Int16:
      return simd.dequantize_int16(typed<int16_t>(data, first), affine, out, count);
    case DType::Int32:
      return cast_values(typed<int32_t>(data, first), out, count);
    case DType::Int64:
      return cast_values(typed<int64_t>(data, first), out, count);
    case DType::Bool:
      return mark_nonzero(typed<uint8_t>(data, first), out, count);
    default:
      refuse_conversion(type);
  }
}

const int64_t* NumberFormat::load(const void* data, int64_t first, size_t count, int64_t* buffer) const {
  if (!is_integer(type) && !is_quantized(type)) refuse_conversion(type);
  if (type == DType::Int64) return typed<int64_t>(data, first);
  if (type == DType::Bool) {
    mark_nonzero(typed<uint8_t>(data, first), buffer, count);
  } else {
    visit_stored_type(type, [&]<typename T>(T) { cast_values(typed<T>(data, first), buffer, count); });
  }
  return buffer;
}

void NumberFormat::store(const float* values, void* data, int64_t first, size_t count) const {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  const float* const end = values + count;
  switch (type) {
    case DType::Float32:
      if (values != typed<float>(data, first)) std::copy(values, end, typed<float>(data, first));
      return;
    case DType::Float16:
      std::transform(values, end, typed<uint16_t>(data, first), float_to_float16);
      return;
    case DType::BFloat16:
      std::transform(values, end, typed<uint16_t>(data, first), float_to_bfloat16);
      return;
    case DType::Int8:
      return simd.quantize_int8(values, affine, typed<int8_t>(data, first), count);
    case DType::UInt8:
      return simd.quantize_uint8(values, affine, typed<uint8_t>(data, first), count);
    case DType::Int16:
      return simd.quantize_int16(values, affine, typed<int16_t>(data, first), count);
    case DType::Bool:
      return mark_nonzero(values, typed<uint8_t>(data, first), count);
    default:
      refuse_conversion(type);
  }
}

void NumberFormat::store(const int64_t* values, void* data, int64_t first, size_t count) const {
  if (!is_integer(type) && !is_quantized(type)) refuse_conversion(type);
  if (type == DType::Int64 && values == typed<int64_t>(data, first)) return;
  if (type == DType::Bool) return mark_nonzero(values, typed<uint8_t>(data, first), count);
  visit_stored_type(type, [&]<typename T>(T) { cast_values(values, typed<T>(data, first), count); });
}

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
    NumberFormat(type).load_into(tensor.data, first, count, out);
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
    NumberFormat(type, affine(element / length)).load_into(tensor.data, element, run, out + done);
    done += run;
  }
}

void ScaleTable::quantize(const TensorView& reals, DType type, void* out) const {
  const int64_t length = group_length(reals.shape);
  const int64_t count = reals.shape.count();
  for (int64_t first = 0; first < count; first += length) {
    NumberFormat(type, affine(first / length))
        .store(reals.as<float>().data() + first, out, first, std::min(length, count - first));
  }
}

}  // namespace textlite::operators

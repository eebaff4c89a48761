#include "device/runtime/operators/storage.h"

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

Storage::Storage(const Tensor& tensor) : type_(tensor.type) {
  if (!is_real(type_) && !is_integer(type_)) refuse_type(tensor);
  const Quantization& quantization = tensor.quantization;
  if (!is_quantized(type_) || !quantization.present()) return;
  if (quantization.scales.size() != 1) {
    fail(ErrorCode::Unsupported, "the tensor '{}' has several scales, but may have only one here",
         tensor.name);
  }
  affine_ = checked_affine(tensor, quantization.scale(), quantization.zero_point());
}

const float* Storage::load(const void* data, int64_t first, size_t count, float* buffer) const {
  if (type_ == DType::Float32) return typed<float>(data, first);
  load_into(data, first, count, buffer);
  return buffer;
}

void Storage::load_into(const void* data, int64_t first, size_t count, float* out) const {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  switch (type_) {
    case DType::Float32:
      std::copy_n(typed<float>(data, first), count, out);
      return;
    case DType::Float16:
      return simd.widen_float16(typed<uint16_t>(data, first), out, count);
    case DType::BFloat16:
      std::ranges::transform(std::span(typed<uint16_t>(data, first), count), out, bfloat16_to_float);
      return;
    case DType::Int4:
      return dequantize_int4(typed<uint8_t>(data, 0), first, affine_, out, count);
    case DType::Int8:
      return simd.dequantize_int8(typed<int8_t>(data, first), affine_, out, count);
    case DType::UInt8:
      return simd.dequantize_uint8(typed<uint8_t>(data, first), affine_, out, count);
    case DType::Int16:
      return simd.dequantize_int16(typed<int16_t>(data, first), affine_, out, count);
    case DType::Int32:
      return cast_values(typed<int32_t>(data, first), out, count);
    case DType::Int64:
      return cast_values(typed<int64_t>(data, first), out, count);
    case DType::Bool:
      return mark_nonzero(typed<uint8_t>(data, first), out, count);
    default:
      refuse_conversion(type_);
  }
}

const int64_t* Storage::load(const void* data, int64_t first, size_t count, int64_t* buffer) const {
  switch (type_) {
    case DType::Int64:
      return typed<int64_t>(data, first);
    case DType::Int32:
      cast_values(typed<int32_t>(data, first), buffer, count);
      break;
    case DType::Int16:
      cast_values(typed<int16_t>(data, first), buffer, count);
      break;
    case DType::Int8:
      cast_values(typed<int8_t>(data, first), buffer, count);
      break;
    case DType::UInt8:
      cast_values(typed<uint8_t>(data, first), buffer, count);
      break;
    case DType::Bool:
      mark_nonzero(typed<uint8_t>(data, first), buffer, count);
      break;
    default:
      refuse_conversion(type_);
  }
  return buffer;
}

void Storage::store(const float* values, void* data, int64_t first, size_t count) const {
  const kernels::ElementwiseKernels& simd = kernels::elementwise();
  const float* const end = values + count;
  switch (type_) {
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
      return simd.quantize_int8(values, affine_, typed<int8_t>(data, first), count);
    case DType::UInt8:
      return simd.quantize_uint8(values, affine_, typed<uint8_t>(data, first), count);
    case DType::Int16:
      return simd.quantize_int16(values, affine_, typed<int16_t>(data, first), count);
    case DType::Bool:
      return mark_nonzero(values, typed<uint8_t>(data, first), count);
    default:
      refuse_conversion(type_);
  }
}

void Storage::store(const int64_t* values, void* data, int64_t first, size_t count) const {
  switch (type_) {
    case DType::Int64:
      if (values != typed<int64_t>(data, first)) std::copy_n(values, count, typed<int64_t>(data, first));
      return;
    case DType::Int32:
      return cast_values(values, typed<int32_t>(data, first), count);
    case DType::Int16:
      return cast_values(values, typed<int16_t>(data, first), count);
    case DType::Int8:
    case DType::UInt8:
      return cast_values(values, typed<uint8_t>(data, first), count);
    case DType::Bool:
      return mark_nonzero(values, typed<uint8_t>(data, first), count);
    default:
      refuse_conversion(type_);
  }
}

}  // namespace textlite::operators

#include "runtime/layers/number_format.h"

#include <cmath>
#include <cstring>

#include "base/error.h"

namespace textlite {

NumberFormat NumberFormat::of(const Tensor& tensor) {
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

void NumberFormat::decode(const void* stored, float* real, size_t count) const {
  const kernels::ElementwiseKernels& rows = kernels::elementwise();
  switch (type) {
    case DType::Int8:
      return rows.dequantize_int8(static_cast<const int8_t*>(stored), affine, real, count);
    case DType::UInt8:
      return rows.dequantize_uint8(static_cast<const uint8_t*>(stored), affine, real, count);
    case DType::Int16:
      return rows.dequantize_int16(static_cast<const int16_t*>(stored), affine, real, count);
    default:
      std::memcpy(real, stored, count * sizeof(float));
  }
}

void NumberFormat::encode(const float* real, void* stored, size_t count) const {
  const kernels::ElementwiseKernels& rows = kernels::elementwise();
  switch (type) {
    case DType::Int8:
      return rows.quantize_int8(real, affine, static_cast<int8_t*>(stored), count);
    case DType::UInt8:
      return rows.quantize_uint8(real, affine, static_cast<uint8_t*>(stored), count);
    case DType::Int16:
      return rows.quantize_int16(real, affine, static_cast<int16_t*>(stored), count);
    default:
      std::memcpy(stored, real, count * sizeof(float));
  }
}

}  // namespace textlite

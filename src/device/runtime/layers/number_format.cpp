#include "device/runtime/layers/number_format.h"

#include <cmath>

#include "device/base/error.h"
#include "device/runtime/operators/storage.h"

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
  operators::Storage(type, affine).load_into(stored, 0, count, real);
}

void NumberFormat::encode(const float* real, void* stored, size_t count) const {
  operators::Storage(type, affine).store(real, stored, 0, count);
}

}  // namespace textlite

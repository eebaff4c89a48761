#include "device/tasks/values.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/base/error.h"
#include "device/base/half.h"

namespace textlite {
namespace {

template <typename Stored>
Stored stored_number(double value, const Tensor& like) {
  if constexpr (std::is_floating_point_v<Stored>) {
    return static_cast<Stored>(value);
  } else {
    if (like.type == DType::Float16) return float_to_float16(static_cast<float>(value));
    const double steps = std::round(value / like.quantization.scale()) + like.quantization.zero_point();
    // Written so that NaN, from a scale of 0, takes the first branch.
    if (!(steps > static_cast<double>(std::numeric_limits<Stored>::min())))
      return std::numeric_limits<Stored>::min();
    if (steps >= static_cast<double>(std::numeric_limits<Stored>::max()))
      return std::numeric_limits<Stored>::max();
    return static_cast<Stored>(steps);
  }
}

}  // namespace

std::vector<TensorView> views_of(const std::vector<TensorValue>& tensors) {
  std::vector<TensorView> views;
  views.reserve(tensors.size());
  for (const TensorValue& tensor : tensors) views.push_back(tensor.view());
  return views;
}

std::vector<float> real_values(const TensorView& tensor, const Quantization& quantization, int64_t first,
                               std::optional<int64_t> count) {
  const int64_t end = count ? first + *count : tensor.shape.count();
  std::vector<float> values;
  visit_stored_type(tensor.type, [&]<typename Stored>(Stored) {
    const std::span<const Stored> all = tensor.as<Stored>();
    if (end > std::ssize(all)) {
      fail(ErrorCode::Damaged, "the model's output, of shape {}, is too small for its task",
           tensor.shape.to_string());
    }
    values.assign(all.begin() + first, all.begin() + end);
    if constexpr (std::is_integral_v<Stored>) {
      for (float& value : values) {
        value = tensor.type == DType::Float16 ? float16_to_float(static_cast<uint16_t>(value))
                                              : (value - quantization.zero_point()) * quantization.scale();
      }
    }
  });
  return values;
}

TensorValue tensor_of(std::span<const double> values, const Shape& shape, const Tensor& like) {
  TensorValue tensor{like.type, shape};
  visit_stored_type(like.type, [&]<typename Stored>(Stored) {
    tensor.bytes.resize(values.size() * sizeof(Stored));
    std::transform(values.begin(), values.end(), reinterpret_cast<Stored*>(tensor.bytes.data()),
                   [&](double value) { return stored_number<Stored>(value, like); });
  });
  return tensor;
}

}  // namespace textlite

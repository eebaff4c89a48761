#pragma once

#include <type_traits>

#include "device/kernels/elementwise.h"
#include "device/runtime/operators/factory.h"

namespace textlite::operators {

/// Values that a kernel converts at a time, in buffers on its stack.
inline constexpr int64_t kChunk = 1024;

/// Types that kernels compute on as float: float32 and 16-bit floats, and quantized integers.
bool is_real(DType type);
/// Types that kernels compute on as int64: int32, int64 and bool.
bool is_integer(DType type);
/// int8, uint8 and int16.
bool is_quantized(DType type);

/// Throws unless the scale is positive and finite, and the zero point fits the tensor's type.
kernels::Affine checked_affine(const Tensor& tensor, float scale, int64_t zero_point);

/// How a tensor holds its numbers. Kernels compute on float or int64 alone, and convert through here, so
/// that one piece of code serves every type. A tensor that has the working type is used in place.
class Storage {
 public:
  /// Throws for a type that is neither real nor integer, and for more than one scale.
  explicit Storage(const Tensor& tensor);
  /// Without `affine`, for the stored values as they stand.
  explicit Storage(DType type, kernels::Affine affine = {}) : type_(type), affine_(affine) {}

  DType type() const { return type_; }
  kernels::Affine affine() const { return affine_; }

  /// Elements `first` onward of `data`, in `buffer` if they had to be converted.
  const float* load(const void* data, int64_t first, size_t count, float* buffer) const;
  const int64_t* load(const void* data, int64_t first, size_t count, int64_t* buffer) const;

  /// As `load`, but always into `out`.
  void load_into(const void* data, int64_t first, size_t count, float* out) const;

  /// A whole tensor, in the call's scratch memory if it had to be converted.
  template <typename T>
  const T* load_all(Call& call, const TensorView& tensor) const {
    const size_t count = tensor.shape.count();
    return load(tensor.data, 0, count, holds<T>() ? nullptr : scratch_for<T>(call, count));
  }

  /// Where to compute results that `store` will put at element `first` of `data`.
  template <typename T>
  T* destination(void* data, int64_t first, T* buffer) const {
    return holds<T>() ? static_cast<T*>(data) + first : buffer;
  }

  /// Floats round to the nearest and saturate; integers wrap.
  void store(const float* values, void* data, int64_t first, size_t count) const;
  void store(const int64_t* values, void* data, int64_t first, size_t count) const;

 private:
  template <typename T>
  bool holds() const {
    return type_ == (std::is_same_v<T, float> ? DType::Float32 : DType::Int64);
  }

  DType type_;
  kernels::Affine affine_;
};

/// Drops the fraction and saturates; NaN gives 0.
int64_t truncate_to_integer(float value);

}  // namespace textlite::operators

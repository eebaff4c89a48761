#pragma once

#include <type_traits>
#include <vector>

#include "device/graph/graph.h"
#include "device/kernels/elementwise.h"
#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/loops.h"

namespace textlite::operators {

/// Values that a kernel converts at a time, in buffers on its stack.
inline constexpr int64_t kChunk = 1024;

/// Types that kernels compute on as float: float32 and 16-bit floats, and quantized integers.
bool is_real(DType type);
/// Types that kernels compute on as int64: int32, int64 and bool.
bool is_integer(DType type);
/// int8, uint8 and int16.
bool is_quantized(DType type);

/// Throws for a type that is neither real nor integer.
void require_number(const Tensor& tensor);

/// A kernel from one tensor to another as long. Its threads call `map(in, out, first, count)` for runs of at
/// most `longest` elements.
template <typename Map>
Kernel mapping_kernel(int64_t longest, Map map) {
  return [longest, map](Frame& frame) {
    const void* const in = frame.input(0).data;
    void* const out = frame.output_data(0);
    const auto map_run = [&](const Offsets& at, int64_t count) { map(in, out, at[0], count); };
    Loops(frame.output_shape(0).count()).for_each_run(frame.threads(), longest, map_run);
  };
}

/// How a tensor holds its numbers. Kernels compute on float or int64 alone, and convert through here, so
/// that one piece of code serves every type. A tensor that has the working type is used in place.
struct NumberFormat {
  DType type;
  kernels::Affine affine;

  /// Without `quantization`, for the stored values as they stand.
  NumberFormat(DType stored = DType::Float32, kernels::Affine quantization = {})
      : type(stored), affine(quantization) {}
  /// Throws for a type that is neither real nor integer, and for more than one scale.
  explicit NumberFormat(const Tensor& tensor);
  /// For what enters or leaves a GEMM: throws unless it is float32, or an integer type with one valid scale.
  static NumberFormat of_activation(const Tensor& tensor);

  bool is_float() const { return type == DType::Float32; }
  size_t size() const { return bits_of(type) / 8; }

  /// Elements `first` onward of `data`, in `buffer` if they had to be converted.
  const float* load(const void* data, int64_t first, size_t count, float* buffer) const;
  const int64_t* load(const void* data, int64_t first, size_t count, int64_t* buffer) const;

  /// As `load`, but always into `out`.
  void load_into(const void* data, int64_t first, size_t count, float* out) const;

  /// A whole tensor, in the frame's scratch memory if it had to be converted.
  template <typename T>
  const T* load_all(Frame& frame, const TensorView& tensor) const {
    const size_t count = tensor.shape.count();
    return load(tensor.data, 0, count, holds<T>() ? nullptr : frame.scratch<T>(count));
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
    return type == (std::is_same_v<T, float> ? DType::Float32 : DType::Int64);
  }
};

/// Drops the fraction and saturates; NaN gives 0.
int64_t truncate_to_integer(float value);

/// A tensor's scales in any scheme: one for all, one for each index of an axis, or one for each block. A
/// group is a run of neighbouring elements that share a scale.
class ScaleTable {
 public:
  /// Throws if the tensor has no scales, or if they do not fit its shape.
  ScaleTable(const Graph& graph, const Tensor& tensor);

  size_t size() const { return size_; }
  int axis() const { return axis_; }
  kernels::Affine affine(size_t group) const;

  /// Elements `first` onward of `tensor`, read as `type`.
  void dequantize(const TensorView& tensor, DType type, int64_t first, int64_t count, float* out) const;
  void quantize(const TensorView& reals, DType type, void* out) const;

 private:
  void read_blocks(const Graph& graph, const Tensor& tensor);
  void read_channels(const Tensor& tensor);
  int64_t group_length(const Shape& shape) const;

  size_t size_ = 0;
  int axis_ = 0;
  std::vector<kernels::Affine> channels_;
  int64_t block_size_ = 0;
  Bytes block_scales_;  // float16
};

}  // namespace textlite::operators

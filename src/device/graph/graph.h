#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/base/bytes.h"
#include "device/graph/dtype.h"
#include "device/graph/op_code.h"
#include "device/graph/options.h"
#include "device/graph/shape.h"

namespace textlite {

/// An index into Graph::tensors.
using TensorId = int32_t;
inline constexpr TensorId kNoTensor = -1;

/// real value = scale * (stored value - zero point), with one pair for the tensor or for each index of
/// `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zero_points;
  int32_t axis = 0;

  /// Ranges that a converter recorded. Kernels do not use them.
  std::vector<float> minimums;
  std::vector<float> maximums;

  /// Weights in blocks along the last axis have a float16 tensor of scales, [rows, blocks], instead.
  int32_t block_size = 0;
  TensorId block_scales = kNoTensor;
  TensorId block_zero_points = kNoTensor;

  bool present() const { return !scales.empty() || block_size > 0; }
  float scale() const { return scales.empty() ? 1.0F : scales[0]; }
  int32_t zero_point() const { return zero_points.empty() ? 0 : static_cast<int32_t>(zero_points[0]); }
  bool operator==(const Quantization& other) const = default;
};

struct Tensor {
  std::string name;
  DType type = DType::Float32;
  Shape shape;
  /// `shape` with -1 for each dimension that may vary. Absent when none does.
  std::optional<Shape> signature;
  Quantization quantization;
  /// A constant's value, aligned for its type. Constants that share a buffer have the same `data.data()`.
  Bytes data;
  bool is_variable = false;
  bool has_rank = false;

  bool is_constant() const { return !data.empty(); }
};

/// A tensor's value, borrowed. Strings are in LiteRT's layout: a count, offsets, then the bytes.
struct TensorView {
  DType type = DType::Float32;
  Shape shape;
  /// Null where the value is not known, as in shape rules before a run.
  const void* data = nullptr;
  size_t bytes = 0;

  template <typename T>
  std::span<const T> as() const {
    return {static_cast<const T*>(data), bytes / sizeof(T)};
  }
};

inline TensorView view_of(const Tensor& tensor) {
  return {tensor.type, tensor.shape, tensor.data.data(), tensor.data.size()};
}

/// The options of an operator that textlite does not know, kept so that it can be written back.
struct ForeignOptions;

struct Operator {
  OpCode code = OpCode::Custom;
  std::vector<TensorId> inputs;  // kNoTensor for an omitted one
  std::vector<TensorId> outputs;
  Options options;

  std::string custom_name;
  Bytes custom_options;

  /// As read from a file. The writer works out the version of every operator that it knows.
  int32_t version = 1;
  std::vector<TensorId> intermediates;
  std::shared_ptr<const ForeignOptions> foreign_options;

  TensorId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoTensor; }
};

/// One subgraph of a model. Operators stand in the order that they run.
struct Graph {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<Operator> operators;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  TensorId add(Tensor tensor) {
    tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(tensors.size() - 1);
  }
};

}  // namespace textlite

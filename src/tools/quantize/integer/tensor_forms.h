#pragma once

#include <map>

#include "device/graph/graph_editor.h"
#include "tools/quantize/integer/ranges.h"

namespace textlite::quantize {

/// How a tensor's values are stored.
struct TensorStorage {
  DType type = DType::Float32;
  kernels::Affine affine;

  bool operator==(const TensorStorage& other) const {
    return type == other.type && affine.scale == other.affine.scale &&
           affine.zero_point == other.affine.zero_point;
  }
};

/// The forms that each float tensor takes in the integer graph. It inserts QUANTIZE and DEQUANTIZE, once for
/// each form, and converts constants itself.
class TensorForms {
 public:
  TensorForms(GraphEditor& editor, const Ranges& ranges) : editor_(editor), ranges_(ranges) {}

  /// Says that `stored` is where `id` is first computed, or fed in, and gives it that storage.
  void define(TensorId id, TensorId stored, const TensorStorage& storage);

  /// The storage that suits the tensor's range.
  TensorStorage natural(TensorId id, DType type) const;
  /// The one that it already has, if that is of this type, or else `natural`.
  TensorStorage nearest(TensorId id, DType type) const;
  Range range_of(TensorId id) const;

  TensorId as(TensorId id, const TensorStorage& storage);
  /// Emits the operators that convert `source` into `target`, which is given the storage.
  void convert(TensorId source, TensorId target, const TensorStorage& storage);

  void set_storage(TensorId stored, const TensorStorage& storage);
  TensorStorage storage_of(TensorId stored) const;

 private:
  TensorId quantized_constant(TensorId id, const TensorStorage& storage);

  GraphEditor& editor_;
  const Ranges& ranges_;
  /// The first of each list is the one that the others are made from.
  std::map<TensorId, std::vector<TensorId>> forms_of_;
};

}  // namespace textlite::quantize

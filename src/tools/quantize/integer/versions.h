#pragma once

#include <map>

#include "tools/quantize/graph_editor.h"
#include "tools/quantize/integer/ranges.h"

namespace textlite::quantize {

/// How a tensor's values are stored.
struct Storage {
  DType type = DType::Float32;
  kernels::Affine affine;

  bool operator==(const Storage& other) const {
    return type == other.type && affine.scale == other.affine.scale &&
           affine.zero_point == other.affine.zero_point;
  }
};

/// The forms that each float tensor takes in the integer graph. It inserts QUANTIZE and DEQUANTIZE, once for
/// each form, and converts constants itself.
class Versions {
 public:
  Versions(GraphEditor& editor, const Ranges& ranges) : editor_(editor), ranges_(ranges) {}

  /// Says that `stored` is where `id` is first computed, or fed in, and gives it that storage.
  void define(TensorId id, TensorId stored, const Storage& storage);

  /// The storage that suits the tensor's range.
  Storage natural(TensorId id, DType type) const;
  /// The one that it already has, if that is of this type, or else `natural`.
  Storage nearest(TensorId id, DType type) const;
  Range range_of(TensorId id) const;

  TensorId as(TensorId id, const Storage& storage);
  /// Emits the operators that convert `source` into `target`, which is given the storage.
  void convert(TensorId source, TensorId target, const Storage& storage);

  void set_storage(TensorId stored, const Storage& storage);
  Storage storage_of(TensorId stored) const;

 private:
  TensorId quantized_constant(TensorId id, const Storage& storage);

  GraphEditor& editor_;
  const Ranges& ranges_;
  /// The first of each list is the one that the others are made from.
  std::map<TensorId, std::vector<TensorId>> forms_;
};

}  // namespace textlite::quantize

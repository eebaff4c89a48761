#pragma once

#include <set>
#include <vector>

#include "device/graph/graph.h"

namespace textlite::quantize {

/// The types that a graph computes in.
struct Widths {
  /// For operators with weights: int8 or int16.
  DType narrow = DType::Int8;
  /// For the sensitive ones: float with the fallback, else int16 in an encoder, else the same as `narrow`.
  DType wide = DType::Int8;
  /// It has attention or layer norms, and so a few channels far larger than the rest. All its arithmetic
  /// between the weighted operators is then sensitive.
  bool is_encoder = false;
  /// The data of weights that are too small to matter to the file's size.
  std::set<const void*> minor_weights;

  static Widths of(const Graph& graph, DType narrow, bool fallback_to_float);
  bool allows_float() const { return wide == DType::Float32; }
  /// For an operator with weights.
  DType of_weighted(const Graph& graph, const Operator& op) const;
};

bool has_float_operand(const Graph& graph, const Operator& op);

/// A graph input that only CAST reads: token ids that an old converter stored as floats.
bool holds_ids_as_floats(const Graph& graph, TensorId id);

/// The type that each operator computes in; Float32 leaves it as it is. Throws, naming the operator, where
/// that would leave float arithmetic without the fallback.
std::vector<DType> choose_operator_types(const Graph& graph, const Widths& widths);

}  // namespace textlite::quantize

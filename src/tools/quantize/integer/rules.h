#pragma once

#include <set>
#include <vector>

#include "device/graph/graph.h"
#include "device/kernels/elementwise.h"

namespace textlite::quantize {

/// How the scale of an integer operator's result comes about.
enum class Scaling : uint8_t {
  FloatOnly,  // it has no integer form
  Weighted,   // from calibration; its weights are int8 with a scale for each output channel
  Free,       // from calibration
  Same,       // it only moves or picks values, so all its operands share one scale
  Unit,       // fixed by LiteRT, for results from 0 to 1
  SignedUnit  // the same for results from -1 to 1
};

/// What LiteRT's integer kernels allow for one operator. Only float operands are ever quantized.
struct Rule {
  Scaling scaling = Scaling::FloatOnly;
  /// Any integer form takes int8.
  bool has_int16 = false;
  /// Eight bits lose much here, so `--fallback-to-float` keeps it in float.
  bool is_sensitive = false;
};

/// FloatOnly for an operator that textlite does not know.
Rule rule_of(OpCode code);

/// For Unit and SignedUnit.
kernels::Affine fixed_affine(Scaling scaling, DType type);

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

inline bool is_float_tensor(const Graph& graph, TensorId id) {
  return id != kNoTensor && graph.tensors[id].type == DType::Float32;
}
bool has_float_operand(const Graph& graph, const Operator& op);

/// A graph input that only CAST reads: token ids that an old converter stored as floats.
bool holds_ids_as_floats(const Graph& graph, TensorId id);

/// The type that each operator computes in; Float32 leaves it as it is. Throws, naming the operator, where
/// that would leave float arithmetic without the fallback.
std::vector<DType> choose_operator_types(const Graph& graph, const Widths& widths);

}  // namespace textlite::quantize

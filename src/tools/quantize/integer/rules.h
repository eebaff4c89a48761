#pragma once

#include <span>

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
  OpCode code;
  Scaling scaling = Scaling::FloatOnly;
  bool has_int8 = false;
  bool has_int16 = false;
  /// Eight bits lose much here, so `--fallback-to-float` keeps it in float.
  bool is_sensitive = false;

  bool runs_in(DType type) const {
    return type == DType::Float32 || (type == DType::Int8 ? has_int8 : has_int16);
  }
};

/// One for every operator that textlite knows.
std::span<const Rule> all_rules();

/// FloatOnly for an operator that textlite does not know.
Rule rule_of(OpCode code);

/// For Unit and SignedUnit.
kernels::Affine fixed_affine(Scaling scaling, DType type);

}  // namespace textlite::quantize

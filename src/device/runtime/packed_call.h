#pragma once

#include <span>

#include "device/runtime/kernel.h"

namespace textlite {

/// One text's real tokens among the packed rows.
struct Sequence {
  int64_t first_row = 0;
  int32_t length = 0;
  /// Which of the inputs to `run_many` it comes from, and its place in that input's batch.
  int32_t input = 0;
  int32_t batch_index = 0;
  /// That input's batch size and padded length.
  int32_t batch = 1;
  int32_t padded_length = 0;
};

/// What the executor's calls tell beyond `Call`, to the kernels that work on packed rows.
class PackedCall : public Call {
 public:
  virtual std::span<const Sequence> sequences() const = 0;
  /// An operand that is not packed, but was computed for each input on its own.
  virtual const TensorView& input_of(const Sequence& sequence, int index) const = 0;

 protected:
  ~PackedCall() = default;
};

}  // namespace textlite

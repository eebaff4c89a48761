#pragma once

#include "device/runtime/operators/factory.h"
#include "device/runtime/operators/storage.h"

namespace textlite::operators {

/// An 8-bit ADD or SUB that rounds exactly as XNNPACK does. A residual network is full of these, and there
/// one tie that falls the other way changes the answer by several steps. Null for any other operator or type,
/// and for scales that XNNPACK refuses.
KernelPtr make_fixed_point_sum(OpCode code, const Storage& left, const Storage& right, const Storage& out,
                               Bounds bounds);

}  // namespace textlite::operators

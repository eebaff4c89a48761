#pragma once

#include "device/runtime/kernel.h"

namespace textlite {

/// The kernel for a builtin operator, or for a custom one by its name. Null if there is none; for
/// FULLY_CONNECTED, BATCH_MATMUL and CONV_2D, which run on the matrix kernels; and for those that change only
/// a shape, whose output shares the input's memory.
///
/// A factory expects that `check_operand_counts` accepted the operator, and that its tensor ids are in range.
KernelFactory find_kernel(const Operator& op);

}  // namespace textlite

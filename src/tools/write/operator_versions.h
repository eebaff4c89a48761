#pragma once

#include "device/graph/graph.h"

namespace textlite {

/// Weights in blocks came with no version of their own, so older releases load them and may compute nonsense.
/// A file that has any names this version of FULLY_CONNECTED, which LiteRT refuses before 2.1.
inline constexpr int32_t kBlockwiseVersion = 14;

/// The lowest version of the operator that covers its types and options. For one that textlite does not
/// know, the version that it was read with.
int32_t operator_version(const Operator& op, const Graph& graph);

}  // namespace textlite

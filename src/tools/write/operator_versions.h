#pragma once

#include "device/graph/graph.h"

namespace textlite {

/// The lowest version of the operator that covers its types and options. For one that textlite does not
/// know, the version that it was read with.
int32_t operator_version(const Operator& op, const Graph& graph);

}  // namespace textlite

#pragma once

#include "device/graph/graph.h"

namespace textlite::exporter {

/// Replaces operators on constants by their results, except where that would add megabytes to the file.
Graph fold_constants(Graph graph);

}  // namespace textlite::exporter

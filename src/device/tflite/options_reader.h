#pragma once

#include "device/graph/graph.h"

namespace textlite {

class WireSource;
namespace wire {
struct Operator;
}

/// Sets `op.options` for a known operator and `op.foreign_options` for any other. `op.code` is set already.
void read_options(const wire::Operator& stored, WireSource& source, Operator& op);

}  // namespace textlite

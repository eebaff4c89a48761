#pragma once

#include <memory>

#include "device/base/reporter.h"
#include "tools/hub/files.h"

namespace textlite {

/// Pins the revision to one commit: the hub's, or the cached one where the hub cannot be reached.
std::shared_ptr<CheckpointFiles> open_hub_model(const CheckpointSource& source, Reporter& reporter);

}  // namespace textlite

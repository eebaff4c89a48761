#pragma once

#include <memory>

#include "device/base/reporter.h"
#include "tools/hub/files.h"

namespace textlite {

/// Pins the revision to one commit: the hub's, or the cached one where the hub does not tell.
/// Asking for a file that neither the cache nor the hub can account for throws.
std::shared_ptr<CheckpointFiles> open_hub_model(const CheckpointSource& source, Reporter& reporter);

}  // namespace textlite

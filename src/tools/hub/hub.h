#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "device/base/reporter.h"

namespace textlite {

struct CheckpointSource {
  /// A folder, or else a name on the hub.
  std::string name;
  /// A branch, a tag or a commit. Empty means "main".
  std::string revision;
  /// Empty means Hugging Face's own cache.
  std::string cache_dir;
};

/// A model's files on the hub and in its cache.
class CheckpointFiles {
 public:
  virtual ~CheckpointFiles() = default;
  /// Throws where it cannot tell.
  virtual bool has(const std::string& file) = 0;
  /// Of a file that it has.
  virtual std::string path(const std::string& file) = 0;
};

/// Whether `name`, put after any folder, stays inside that folder, on every system. C:name would not.
bool stays_inside(std::string_view name);

/// Pins the revision to one commit: the hub's, or the cached one where the hub does not tell.
/// Asking for a file that neither the cache nor the hub can account for throws.
std::shared_ptr<CheckpointFiles> open_hub_model(const CheckpointSource& source, Reporter& reporter);

}  // namespace textlite

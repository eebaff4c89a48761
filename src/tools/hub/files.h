#pragma once

#include <string>
#include <string_view>

namespace textlite {

struct CheckpointSource {
  /// A folder, or else a name on the hub.
  std::string name;
  /// A branch, a tag or a commit. Empty means "main".
  std::string revision;
  /// Empty means Hugging Face's own cache.
  std::string cache_dir;
};

/// Where a Checkpoint's files are: a folder, or the hub and its cache.
class CheckpointFiles {
 public:
  virtual ~CheckpointFiles() = default;
  /// Throws where it cannot tell.
  virtual bool has(const std::string& file) = 0;
  /// Of a file that it has.
  virtual std::string path(const std::string& file) = 0;
};

/// Whether `name`, put after any folder, stays inside that folder.
bool stays_inside(std::string_view name);

}  // namespace textlite

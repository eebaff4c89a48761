#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "device/base/reporter.h"
#include "tools/hub/http.h"
#include "tools/hub/settings.h"

namespace textlite::hub {

struct RemoteFile {
  std::string name;
  std::string url;
  /// For a large file, its SHA-256.
  std::string etag;
  std::optional<uint64_t> size;
};

struct CachePaths {
  /// Holds the bytes.
  std::string blob;
  /// Points to the blob, under the file's own name.
  std::string link;
  /// The one that Hugging Face's clients take.
  std::string lock;
};

/// Fetches a file to its blob, unless it is there, and links to it. It resumes what a killed process left.
/// After a failure nothing is left.
void download(HttpClient& client, const RemoteFile& file, const CachePaths& paths,
              const HubSettings& settings, Reporter& reporter);

}  // namespace textlite::hub

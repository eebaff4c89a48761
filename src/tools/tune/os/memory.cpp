#include "tools/tune/memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace textlite::tune {

std::optional<uint64_t> memory_limit() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  if (pages <= 0) return std::nullopt;
  auto limit = static_cast<uint64_t>(pages * sysconf(_SC_PAGESIZE));
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (uint64_t bytes = 0; std::ifstream(path) >> bytes) limit = std::min(limit, bytes);
  }
  return limit;
}

}  // namespace textlite::tune

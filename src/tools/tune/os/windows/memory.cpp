#include "tools/tune/memory.h"

#include "device/base/os/windows/win32.h"

namespace textlite::tune {

std::optional<uint64_t> memory_limit() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  return GlobalMemoryStatusEx(&status) != 0 ? std::optional<uint64_t>(status.ullTotalPhys) : std::nullopt;
}

}  // namespace textlite::tune

#include "device/base/bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include "device/base/error.h"

namespace textlite {

Bytes Bytes::copy(std::string_view text) { return own(std::vector<char>(text.begin(), text.end())); }

Bytes Bytes::slice(size_t offset, size_t length) const {
  if (offset > size() || length > size() - offset) {
    fail(ErrorCode::Damaged, "{} bytes at offset {} lie past the end ({} bytes); the file is cut or damaged",
         length, offset, size());
  }
  return {view_.subspan(offset, length), owner_, file_backed_};
}

Bytes Bytes::slice(const void* start, size_t length) const {
  return slice(reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(data()), length);
}

Bytes Bytes::aligned(size_t alignment) const {
  return reinterpret_cast<uintptr_t>(data()) % alignment == 0 ? *this : copy(text());
}

void Bytes::release_pages() const {
  if (!file_backed_ || empty()) return;
  // The mapping is read-only, so dropping a page shared with a neighbour costs only a page fault.
  const size_t lead = reinterpret_cast<uintptr_t>(data()) % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<uint8_t*>(data() - lead), size() + lead, MADV_DONTNEED);
}

}  // namespace textlite

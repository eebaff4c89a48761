#include "device/base/bytes.h"

#include "device/base/error.h"
#include "device/base/os.h"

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
  if (file_backed_ && !empty()) drop_file_pages(view_);
}

}  // namespace textlite

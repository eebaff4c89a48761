#include "device/runtime/buffer.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "device/base/error.h"

namespace textlite {
namespace {

constexpr std::align_val_t kBufferAlignment{64};

}  // namespace

void Buffer::Free::operator()(uint8_t* memory) const { ::operator delete(memory, kBufferAlignment); }

void Buffer::grow(size_t bytes, uint64_t& total, size_t kept) {
  // Appending doubles, so that it costs linear time.
  const size_t capacity = std::max({bytes, 2 * kept, size_t{1}});
  if (capacity > kMaxWorkingBytes || total - capacity_ + capacity > kMaxWorkingBytes) {
    fail(ErrorCode::TooLarge, "this run needs more than the limit of {} GiB of memory; use a smaller input",
         kMaxWorkingBytes >> 30);
  }
  std::unique_ptr<uint8_t, Free> larger(static_cast<uint8_t*>(::operator new(capacity, kBufferAlignment)));
  if (kept > 0) std::memcpy(larger.get(), data(), kept);
  data_ = std::move(larger);
  total += capacity - capacity_;
  capacity_ = capacity;
}

}  // namespace textlite

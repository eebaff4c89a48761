#include "device/kernels/weight_arena.h"

#include <sys/mman.h>

#include "device/base/error.h"
#include "device/kernels/tiling.h"

namespace textlite::kernels {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr uint64_t kMaxPackedBytes = uint64_t{16} << 30;

}  // namespace

WeightArena::~WeightArena() {
  if (mapping_) munmap(mapping_, mapping_size_);
}

size_t WeightArena::reserve(size_t bytes) {
  const size_t offset = size_;
  size_ += round_up(bytes, kCacheLine);
  if (size_ > kMaxPackedBytes) {
    fail(ErrorCode::TooLarge, "the weights need more than the limit of {} GiB", kMaxPackedBytes >> 30);
  }
  return offset;
}

uint8_t* WeightArena::data() {
  std::call_once(mapped_, [this] {
    const size_t size = size_ + kHugePage;
    void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
      fail(ErrorCode::TooLarge, "there is no memory for {} MB of weights; quantize the model", size_ >> 20);
    }
    mapping_ = mapping;
    mapping_size_ = size;
    data_ = static_cast<uint8_t*>(mapping) + -reinterpret_cast<uintptr_t>(mapping) % kHugePage;
#ifdef MADV_HUGEPAGE
    madvise(data_, size_ / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  });
  return data_;
}

}  // namespace textlite::kernels

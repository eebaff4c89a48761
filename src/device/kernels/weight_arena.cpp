#include "device/kernels/weight_arena.h"

#include <algorithm>
#include <utility>

#include "device/base/error.h"
#include "device/base/sizes.h"
#include "device/kernels/gemm.h"

namespace textlite::kernels {
namespace {

constexpr uint64_t kMaxPackedBytes = std::min(uint64_t{16} << 30, kMaxObjectBytes);

}  // namespace

size_t WeightArena::reserve(uint64_t bytes) {
  const uint64_t end = size_ + round_up(static_cast<int64_t>(bytes), kCacheLine);
  if (end > kMaxPackedBytes) {
    fail(ErrorCode::TooLarge, "the weights need more than the limit of {} GiB", (kMaxPackedBytes + 1) >> 30);
  }
  return std::exchange(size_, static_cast<size_t>(end));
}

uint8_t* WeightArena::data() {
  std::call_once(allocated_, [this] {
    data_ = allocate_large_pages(size_);
    if (!data_) {
      fail(ErrorCode::TooLarge, "there is no memory for {} MB of weights; quantize the model", size_ >> 20);
    }
  });
  return data_.get();
}

}  // namespace textlite::kernels

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace textlite {

/// The most that one run may hold in intermediate tensors and scratch space.
inline constexpr uint64_t kMaxWorkingBytes = uint64_t{4} << 30;

/// Uninitialized memory on a 64-byte boundary, which only ever grows.
class Buffer {
 public:
  uint8_t* data() const { return data_.get(); }

  /// Makes room for `bytes`, keeping the first `kept`. `total` counts the memory of a run's buffers.
  uint8_t* reserve(size_t bytes, uint64_t& total, size_t kept = 0) {
    if (bytes > capacity_ || !data_) grow(bytes, total, kept);
    return data();
  }

 private:
  struct Free {
    void operator()(uint8_t* memory) const;
  };
  void grow(size_t bytes, uint64_t& total, size_t kept);

  std::unique_ptr<uint8_t, Free> data_;
  size_t capacity_ = 0;
};

}  // namespace textlite

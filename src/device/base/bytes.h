#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace textlite {

/// Immutable bytes that keep their owner (a mapped file, a vector) alive. Copies and slices share them.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::span<const uint8_t> view, std::shared_ptr<const void> owner, bool file_backed = false)
      : view_(view), owner_(std::move(owner)), file_backed_(file_backed) {}

  template <typename T>
  static Bytes own(std::vector<T> values) {
    auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    return {{reinterpret_cast<const uint8_t*>(owner->data()), owner->size() * sizeof(T)}, owner};
  }
  static Bytes copy(std::string_view text);

  const uint8_t* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  std::span<const uint8_t> view() const { return view_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }

  /// The bytes must be aligned for T: see `aligned`.
  template <typename T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(data()), size() / sizeof(T)};
  }

  /// Throws ErrorCode::Damaged if the range does not lie inside.
  Bytes slice(size_t offset, size_t length) const;
  Bytes slice(const void* start, size_t length) const;

  /// These bytes if they start on a multiple of `alignment` (at most 16), else a copy that does.
  Bytes aligned(size_t alignment) const;

  /// Lets the system drop the resident pages of a mapped file. They come back when read again.
  void release_pages() const;

 private:
  std::span<const uint8_t> view_;
  std::shared_ptr<const void> owner_;
  bool file_backed_ = false;
};

}  // namespace textlite

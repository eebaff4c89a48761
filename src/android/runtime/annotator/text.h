#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace textlite::android {

/// Half-open. It counts code points, or tokens where a name says so.
struct Span {
  int32_t start = 0;
  int32_t end = 0;

  int32_t size() const { return end - start; }
  bool empty() const { return end <= start; }
  bool contains(Span other) const { return start <= other.start && other.end <= end; }
  bool overlaps(Span other) const { return start < other.end && other.start < end; }
  Span widened(int32_t before, int32_t after) const { return {start - before, end + after}; }
  Span within(Span bounds) const { return {std::max(start, bounds.start), std::min(end, bounds.end)}; }
  /// The smallest span that holds both, unless this one is empty.
  Span joined(Span other) const {
    return empty() ? other : Span{std::min(start, other.start), std::max(end, other.end)};
  }
  bool operator==(const Span& other) const = default;
};

/// Valid UTF-8, borrowed, with its code points and the UTF-16 that ICU reads.
class Text {
 public:
  /// Throws ErrorCode::TooLarge past 16 MiB.
  explicit Text(std::string_view utf8);

  Span whole() const { return {0, static_cast<int32_t>(code_points_.size())}; }
  char32_t operator[](int32_t index) const { return code_points_[index]; }
  std::u32string_view code_points(Span span) const {
    return std::u32string_view(code_points_).substr(span.start, span.size());
  }
  std::string_view utf8(Span span) const {
    return utf8_.substr(byte_offsets_[span.start], byte_offsets_[span.end] - byte_offsets_[span.start]);
  }
  std::u16string_view utf16() const { return utf16_; }
  /// The code points that a range of `utf16()` covers.
  Span from_utf16(Span units) const { return {index_of_unit_[units.start], index_of_unit_[units.end]}; }

 private:
  std::string_view utf8_;
  std::u32string code_points_;
  std::u16string utf16_;
  std::vector<int32_t> byte_offsets_;
  std::vector<int32_t> index_of_unit_;
};

}  // namespace textlite::android

#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A text, its spans, and what an annotator says of them.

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

/// The three questions that an annotator answers. A model may keep a rule or a network for some of them.
enum class AnnotatorMode { Annotate = 1, Classify = 2, Select = 4 };

struct Modes {
  static constexpr int32_t kAll = 7;
  int32_t bits = kAll;

  bool has(AnnotatorMode mode) const { return (bits & static_cast<int32_t>(mode)) != 0; }
};

/// What dates are read against.
struct DateContext {
  /// BCP 47 tags with commas between them. They choose the date rules; the first also says when a week
  /// starts.
  std::string locales = "en";
  /// A name such as "Europe/Paris" or "GMT+02:00". Empty means the system's zone.
  std::string time_zone;
  /// The moment that "tomorrow" counts from, in milliseconds since 1970.
  int64_t reference_time_ms = 0;
};

/// The finest unit that a date names.
enum class Granularity { None, Year, Month, Week, Day, Hour, Minute, Second };

/// Empty for Granularity::None.
inline std::string_view name_of(Granularity granularity) {
  constexpr std::string_view kNames[] = {"", "year", "month", "week", "day", "hour", "minute", "second"};
  return kNames[static_cast<int>(granularity)];
}

/// The label of what is nothing in particular.
inline constexpr std::string_view kOther = "other";

struct AnnotatedSpan {
  Span span;
  /// Android's "collection": phone, address, date and so on. It lasts as long as the Annotator.
  std::string_view label = kOther;
  /// A network's probability, or the score that the model gives to a rule.
  float score = 1;
  /// Of entities that overlap, the one with the highest priority stays.
  float priority = 1;

  Granularity granularity = Granularity::None;
  /// A date's readings in milliseconds since 1970: two where it may be morning or evening.
  std::vector<int64_t> times;
};

/// Goes through entities in the given order, and keeps those that overlap none kept before.
std::vector<AnnotatedSpan> without_overlaps(std::vector<AnnotatedSpan> best_first);

}  // namespace textlite::android

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "android/runtime/annotator/text.h"

namespace textlite::android {

/// The three questions that an annotator answers. A model may keep a rule or a network for some of them.
enum class Mode { Annotate = 1, Classify = 2, Select = 4 };

struct Modes {
  static constexpr int32_t kAll = 7;
  int32_t bits = kAll;

  bool has(Mode mode) const { return (bits & static_cast<int32_t>(mode)) != 0; }
};

/// The finest unit that a date names.
enum class Granularity { None, Year, Month, Week, Day, Hour, Minute, Second };

/// The label of what is nothing in particular.
inline constexpr std::string_view kOther = "other";

struct Entity {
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
std::vector<Entity> without_overlaps(std::vector<Entity> best_first);

}  // namespace textlite::android

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "android/runtime/annotator/entity.h"
#include "device/base/flat_table.h"

namespace textlite::android {

/// Finds "15%" and "-2.5 percent", with the model's words for the sign.
class Percentages {
 public:
  explicit Percentages(const FlatTable& number_options);

  bool enabled() const { return !signs_.empty(); }
  void find(const Text& text, Mode mode, std::vector<Entity>& found) const;

 private:
  std::vector<std::string> signs_;  // sorted
  Modes modes_;
  float score_;
  float priority_;
  int32_t number_bytes_limit_;
};

/// Whether the options of the number or the duration scanner turn it on for text selection.
bool scans_for_selection(const FlatTable& options);

/// The value of digits in any script, unless there are none, or something else, or too many for 32 bits.
std::optional<int32_t> value_of_digits(std::u32string_view digits);

}  // namespace textlite::android

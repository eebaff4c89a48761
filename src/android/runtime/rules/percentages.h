#pragma once

#include <android_annotator_generated.h>

#include <optional>
#include <string>
#include <vector>

#include "android/runtime/annotator/text.h"
#include "android/runtime/wire.h"

namespace textlite::android {

/// Finds "15%" and "-2.5 percent", with the model's words for the sign.
class Percentages {
 public:
  explicit Percentages(const wire::NumberOptions& options);

  bool enabled() const { return !signs_.empty(); }
  void find(const Text& text, AnnotatorMode mode, std::vector<AnnotatedSpan>& found) const;

 private:
  std::vector<std::string> signs_;  // sorted
  const wire::NumberOptions* options_;
};

/// Whether a rule's `uses` include smart text selection, the only one that is implemented.
inline bool serves_selection(uint32_t uses) { return (uses & 1) != 0; }

/// The value of digits in any script, unless there are none, or something else, or too many for 32 bits.
std::optional<int32_t> value_of_digits(std::u32string_view digits);

}  // namespace textlite::android

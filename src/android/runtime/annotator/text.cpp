#include "android/runtime/annotator/text.h"

#include <unicode/utf16.h>

#include <map>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::android {

Text::Text(std::string_view utf8) : utf8_(utf8) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  if (utf8.size() > kMaxBytes) {
    fail(ErrorCode::TooLarge, "a text of {} bytes is over the limit of 16 MiB; split it", utf8.size());
  }
  for (size_t position = 0; position < utf8.size();) {
    byte_offsets_.push_back(static_cast<int32_t>(position));
    const char32_t code_point = utf8::next(utf8, position);
    if (U_IS_BMP(code_point)) {
      utf16_ += static_cast<char16_t>(code_point);
    } else {
      utf16_ += {U16_LEAD(code_point), U16_TRAIL(code_point)};
    }
    index_of_unit_.resize(utf16_.size(), whole().end);
    code_points_ += code_point;
  }
  byte_offsets_.push_back(static_cast<int32_t>(utf8.size()));
  index_of_unit_.push_back(whole().end);
}

std::vector<AnnotatedSpan> without_overlaps(std::vector<AnnotatedSpan> best_first) {
  std::vector<AnnotatedSpan> kept;
  std::map<int32_t, Span> taken_by_end;
  for (AnnotatedSpan& entity : best_first) {
    const auto next = taken_by_end.upper_bound(entity.span.start);
    if (next != taken_by_end.end() && next->second.overlaps(entity.span)) continue;
    taken_by_end.emplace(entity.span.end, entity.span);
    kept.push_back(std::move(entity));
  }
  return kept;
}

}  // namespace textlite::android

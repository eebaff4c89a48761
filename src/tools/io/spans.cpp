#include "tools/io/spans.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite::io {

TaggedWords tag_words(const std::string& text, std::vector<LabelledSpan> spans) {
  std::ranges::sort(spans, {}, &LabelledSpan::start);
  const auto length = static_cast<int64_t>(utf8::count_code_points(text));
  int64_t last_end = 0;
  for (const LabelledSpan& span : spans) {
    if (span.start < 0 || span.end <= span.start || span.end > length) {
      fail(ErrorCode::BadInput,
           "the span from {} to {} is no part of a text of {} characters; count characters from 0, and end a "
           "span "
           "after its last",
           span.start, span.end, length);
    }
    if (span.start < std::exchange(last_end, span.end))
      fail(ErrorCode::BadInput, "the span from {} to {} overlaps another; a word can have one tag",
           span.start, span.end);
  }

  TaggedWords tagged;
  auto span = spans.begin();
  bool ends_word = true;
  bool has_begun = false;
  size_t position = 0;
  for (int64_t index = 0; position < text.size(); ++index) {
    const size_t start = position;
    const char32_t character = utf8::next(text, position);
    if (span != spans.end() && index == span->end) {
      ++span;
      ends_word = true;
      has_begun = false;
    }
    const bool is_inside = span != spans.end() && index >= span->start;
    const bool is_mark = character < 0x80 && std::ispunct(static_cast<int>(character)) != 0;
    if (character <= ' ' || character == 0xA0) {
      ends_word = true;
      continue;
    }
    if (std::exchange(ends_word, is_mark) || is_mark || (is_inside && !has_begun)) {
      tagged.words.emplace_back();
      tagged.tags.push_back(!is_inside ? "O" : (std::exchange(has_begun, true) ? "I-" : "B-") + span->label);
    }
    tagged.words.back().append(text, start, position - start);
  }
  return tagged;
}

}  // namespace textlite::io

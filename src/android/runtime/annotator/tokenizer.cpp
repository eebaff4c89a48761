#include "android/runtime/annotator/tokenizer.h"

#include <memory>
#include <utility>

#include "android/runtime/icu.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

enum RoleBit { kSplitsBefore = 1, kSplitsAfter = 2, kIsDropped = 4 };

}  // namespace

bool is_white_space(std::u32string_view code_points) {
  return std::ranges::all_of(code_points, [](char32_t code_point) { return u_isUWhiteSpace(code_point); });
}

CodePointRanges::CodePointRanges(const flatbuffers::Vector<flatbuffers::Offset<wire::StoredRange>>* stored) {
  for (const wire::StoredRange* range : or_empty(stored)) {
    const int32_t role = range->role();
    if ((role & kIsDropped) != 0 && (role & kSplitsAfter) == 0) {
      fail(ErrorCode::Unsupported, "dropping characters from inside a token is not implemented");
    }
    ranges_.push_back({{range->start(), range->end()}, role, range->script()});
  }
  std::ranges::stable_sort(ranges_, {}, [](const Range& range) { return range.code_points.start; });
}

const CodePointRanges::Range* CodePointRanges::find(char32_t code_point) const {
  const auto value = static_cast<int32_t>(code_point);
  const auto range =
      std::ranges::upper_bound(ranges_, value, {}, [](const Range& one) { return one.code_points.end; });
  return range != ranges_.end() && range->code_points.contains({value, value + 1}) ? &*range : nullptr;
}

size_t CodePointRanges::count_inside(std::u32string_view code_points) const {
  return std::ranges::count_if(code_points, [&](char32_t code_point) { return find(code_point) != nullptr; });
}

SpanTokenizer::SpanTokenizer(const wire::FeatureOptions& options)
    : method_(static_cast<Method>(options.tokenization())),
      roles_(options.roles()),
      split_by_role_when_mixed_(options.mixed_ranges()),
      splits_between_scripts_(options.splits_between_scripts()),
      keeps_white_space_(options.keeps_white_space()) {
  if (method_ < Method::Roles || method_ > Method::Mixed) {
    fail(ErrorCode::Unsupported, "the tokenization type {} is not implemented", static_cast<int>(method_));
  }
}

void SpanTokenizer::split_by_roles(const Text& text, Span part, std::vector<Span>& tokens) const {
  constexpr CodePointRanges::Range kUnlisted;
  Span token{part.start, part.start};
  const auto restart_at = [&](int32_t index) {
    if (!token.empty()) tokens.push_back(token);
    token = {index, index};
  };
  int32_t last_script = kUnlisted.script;
  for (int32_t index = part.start; index < part.end; ++index) {
    const CodePointRanges::Range* listed = roles_.find(text[index]);
    const CodePointRanges::Range& range = listed != nullptr ? *listed : kUnlisted;
    if ((range.role & kSplitsBefore) != 0 || (splits_between_scripts_ && range.script != last_script)) {
      restart_at(index);
    }
    if ((range.role & kIsDropped) == 0) ++token.end;
    if ((range.role & kSplitsAfter) != 0) restart_at(index + 1);
    last_script = range.script;
  }
  restart_at(part.end);
}

std::vector<Span> SpanTokenizer::split_into_words(const Text& text) const {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UBreakIterator, decltype(&ubrk_close)> boundaries(
      ubrk_open(UBRK_WORD, "en_US", text.utf16().data(), static_cast<int32_t>(text.utf16().size()), &status),
      ubrk_close);
  if (U_FAILURE(status))
    fail(ErrorCode::Unsupported, "ICU cannot find word boundaries: {}", u_errorName(status));
  std::vector<Span> words;
  for (int32_t start = 0, end = 0; (end = ubrk_next(boundaries.get())) != UBRK_DONE; start = end) {
    const Span word = text.from_utf16({start, end});
    if (keeps_white_space_ || !is_white_space(text.code_points(word))) words.push_back(word);
  }
  return words;
}

std::vector<Span> SpanTokenizer::tokenize(const Text& text) const {
  if (method_ == Method::WordBoundaries) return split_into_words(text);
  std::vector<Span> tokens;
  Span stretch = text.whole();
  if (method_ == Method::Mixed) {
    stretch = {};
    for (const Span word : split_into_words(text)) {
      if (split_by_role_when_mixed_.count_inside(text.code_points(word)) == word.size()) {
        stretch = stretch.joined(word);
        continue;
      }
      split_by_roles(text, std::exchange(stretch, {}), tokens);
      tokens.push_back(word);
    }
  }
  split_by_roles(text, stretch, tokens);
  return tokens;
}

}  // namespace textlite::android

#pragma once

#include <android_annotator_generated.h>

#include <vector>

#include "android/runtime/annotator/text.h"
#include "android/runtime/wire.h"

namespace textlite::android {

/// Ranges of code points, each with a role in splitting and a script.
class CodePointRanges {
 public:
  struct Range {
    Span code_points;
    int32_t role = 0;
    int32_t script = -2;
  };

  explicit CodePointRanges(const flatbuffers::Vector<flatbuffers::Offset<wire::StoredRange>>* stored);

  /// Null outside of all.
  const Range* find(char32_t code_point) const;
  size_t count_inside(std::u32string_view code_points) const;

 private:
  std::vector<Range> ranges_;
};

/// Splits text as a network's feature options say: by the roles of code points, at ICU's word boundaries, or
/// by each where it suits.
class SpanTokenizer {
 public:
  explicit SpanTokenizer(const wire::FeatureOptions& options);

  std::vector<Span> tokenize(const Text& text) const;

 private:
  enum class Method { Roles = 1, WordBoundaries = 2, Mixed = 3 };

  void split_by_roles(const Text& text, Span part, std::vector<Span>& tokens) const;
  std::vector<Span> split_into_words(const Text& text) const;

  Method method_;
  CodePointRanges roles_;
  CodePointRanges split_by_role_when_mixed_;
  bool splits_between_scripts_;
  bool keeps_white_space_;
};

bool is_white_space(std::u32string_view code_points);

}  // namespace textlite::android

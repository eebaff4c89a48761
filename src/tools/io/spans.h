#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace textlite::io {

/// An entity as annotation tools write it. Its bounds count code points, and the end is exclusive.
struct LabelledSpan {
  int64_t start = 0;
  int64_t end = 0;
  std::string label;
};

struct TaggedWords {
  std::vector<std::string> words;
  /// In BIO.
  std::vector<std::string> tags;
};

/// Cuts the text at spaces, around ASCII punctuation and at the spans' bounds. Throws for a span that lies
/// outside the text, or overlaps another.
TaggedWords tag_words(const std::string& text, std::vector<LabelledSpan> spans);

}  // namespace textlite::io

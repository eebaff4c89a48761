#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/tokenize/encoding.h"
#include "device/tokenize/unicode.h"

namespace textlite {

inline std::string_view text_in(std::string_view text, TextSpan span) {
  return text.substr(span.begin, span.end - span.begin);
}

using tokenize::is_white_space;

/// The part of the span that lies in the text, without white space at its ends.
TextSpan trim_span(std::string_view text, TextSpan span);

std::string_view trim_white_space(std::string_view text);

/// "\r\n" is one.
size_t count_line_breaks(std::string_view text);

/// Where the sentence after the one at `begin` starts, or the text's size. A line is a sentence too, unless
/// the next goes on in lower case. In doubt, two sentences stay one. Without `within_lines`, only line breaks
/// part them.
size_t next_sentence(std::string_view text, size_t begin, bool within_lines);

/// Where `unwrap` joined a line to the one before, and how many bytes it has left out by then.
struct LineJoin {
  uint32_t position;
  uint32_t bytes_dropped;
};

/// Makes one line again of each paragraph that was hard-wrapped to a width, as in e-mail. The lines of lists,
/// headings, signatures and files of a sentence a line stay apart.
std::string unwrap(std::string_view text, std::vector<LineJoin>& joins);

/// Where a span of the unwrapped text lies in the original.
TextSpan before_unwrapping(TextSpan span, const std::vector<LineJoin>& joins);

}  // namespace textlite

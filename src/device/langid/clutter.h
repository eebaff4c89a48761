#pragma once

#include <string_view>
#include <vector>

#include "device/tokenize/encoding.h"

namespace textlite::langid {

/// Finds, in order, what says nothing of a text's language: URLs, mail addresses, @names and codes, and with
/// `with_markup` also hashtags, HTML, BBCode, code in backticks, :emoji: and {placeholders}.
void find_clutter(std::string_view text, bool with_markup, std::vector<TextSpan>& clutter);

}  // namespace textlite::langid

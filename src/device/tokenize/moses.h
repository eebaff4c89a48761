#pragma once

#include <string_view>

#include "device/tokenize/step.h"

/// The text preparation of the Moses translation toolkit, as XLM and FlauBERT use it. `language` is "fr"
/// for French, and anything else reads as English.
namespace textlite::tokenize {

/// Brings punctuation and the spaces around it to one form, and drops what does not print.
void normalize_as_moses(AlignedView text, std::string_view language, AlignedText& out);

/// `abbreviations` keep their period. One that is listed with a final '#' keeps it only before a number.
void split_as_moses(std::string_view text, std::string_view language, const Trie& abbreviations,
                    RangeVisitor visit);

}  // namespace textlite::tokenize

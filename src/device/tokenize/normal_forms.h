#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/tokenize/aligned_text.h"

// Unicode's normal forms. utf8proc's own take quadratic time on a long run of combining marks, and do not say
// where each character came from.

namespace textlite::tokenize {

/// NFD, or with `compatible` NFKD.
std::vector<Replacement> decompose(std::string_view text, bool compatible);
/// Makes NFC or NFKC of those.
void compose(std::vector<Replacement>& parts);

/// A quick check: where it is false, `to_nfc` may still change nothing.
bool is_surely_nfc(std::string_view text);
std::string to_nfc(std::string_view text);
std::string to_nfd(std::string_view text);

}  // namespace textlite::tokenize

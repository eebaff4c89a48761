#pragma once

#include <string>
#include <string_view>

namespace textlite::langid {

/// The text in composed form, without its URLs, mail addresses, @names and codes. Empty if no letter is left.
void extract_prose(std::string_view text, std::string& prose);

}  // namespace textlite::langid

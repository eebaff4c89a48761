#pragma once

#include <string>
#include <string_view>

// What the reports of `compare` and `eval` share. Each is one page that needs no other file and runs no
// script.

namespace textlite::jobs {

inline constexpr size_t kPageColours = 8;

/// Everything up to the body's first element.
std::string page_head(std::string_view title);

/// Escaped, for an element or a quoted attribute.
std::string html_text(std::string_view text);

/// The class that colours a series of a plot. The first is grey.
std::string colour_class(size_t series);

}  // namespace textlite::jobs

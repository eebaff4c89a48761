#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace textlite::io {

/// Without ASCII spaces, tabs and line ends around it.
std::string_view trim(std::string_view text);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Trims the parts, and leaves out empty ones. An empty separator splits nothing.
std::vector<std::string> split(std::string_view text, std::string_view separator);

/// The number in a cell, such as a similarity score. A decimal comma is accepted.
std::optional<double> parse_number(const std::string& cell);

}  // namespace textlite::io

#include "tools/io/text.h"

#include <algorithm>
#include <charconv>

#include "device/base/decimal.h"

namespace textlite::io {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\r";
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) - first + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = separator.empty() ? text.size() : std::min(text.find(separator, start), text.size());
    if (const auto part = trim(text.substr(start, end - start)); !part.empty()) parts.emplace_back(part);
    start = end + separator.size();
  }
  return parts;
}

std::optional<int32_t> index_in(std::string_view text) {
  int32_t index = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, index).ptr != end || index < 0) return std::nullopt;
  return index;
}

std::optional<double> parse_number(const std::string& cell) {
  std::string text(trim(cell));
  std::ranges::replace(text, ',', '.');
  if (text.starts_with('+')) text.erase(0, 1);
  return parse_decimal<double>(text);
}

}  // namespace textlite::io

#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace textlite::io {

/// Without ASCII spaces, tabs and line ends around it.
std::string_view trim(std::string_view text);

/// Removes the text up to the first `separator`, or all of it, and returns it.
inline std::string_view take_part(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// The first items of a list that may be too long to show.
auto at_most(size_t count, const auto& items) {
  return std::span(items).first(std::min(count, std::size(items)));
}

/// What `convert` makes of each item, in order.
auto transformed(const auto& items, const auto& convert) {
  std::vector<std::decay_t<decltype(std::invoke(convert, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(convert, item));
  return results;
}

template <typename Spell = std::identity>
std::string join(const auto& items, std::string_view separator, const Spell& spell = {}) {
  std::string joined;
  for (size_t index = 0; const auto& item : items)
    joined.append(index++ > 0 ? separator : "").append(std::invoke(spell, item));
  return joined;
}

/// Trims the parts, and leaves out empty ones. An empty separator splits nothing.
std::vector<std::string> split(std::string_view text, std::string_view separator);

/// Nothing unless the whole text is a number from 0 up.
std::optional<int32_t> index_in(std::string_view text);

/// The number in a cell, such as a similarity score. A decimal comma is accepted.
std::optional<double> parse_number(const std::string& cell);

}  // namespace textlite::io

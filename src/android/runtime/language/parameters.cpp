#include "android/runtime/language/parameters.h"

#include <charconv>
#include <type_traits>

#include "device/base/decimal.h"
#include "device/base/error.h"

namespace textlite::android {
namespace {

template <typename Number>
Number parse_parameter(std::string_view name, std::string_view text, Number fallback) {
  if (text.empty()) return fallback;
  if constexpr (std::is_floating_point_v<Number>) {
    if (const std::optional<Number> value = parse_decimal<Number>(text)) return *value;
  } else {
    Number value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && end == text.data() + text.size()) return value;
  }
  fail(ErrorCode::Damaged, "the parameter {} is '{}', which is not a number", name, text);
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

std::vector<std::string_view> split_list(std::string_view list, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start < list.size();) {
    const std::string_view part = list.substr(start, list.find(separator, start) - start);
    if (!trimmed(part).empty()) parts.push_back(trimmed(part));
    start += part.size() + 1;
  }
  return parts;
}

Parameters Parameters::of_list(std::string_view list) {
  Parameters parameters;
  for (const std::string_view item : split_list(list, ',')) {
    const std::vector<std::string_view> sides = split_list(item, '=');
    if (sides.size() != 2) fail(ErrorCode::Damaged, "'{}' is not of the form name=value", item);
    std::string_view value = sides[1];
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) {
      value = value.substr(1, value.size() - 2);
    }
    parameters.set(sides[0], value);
  }
  return parameters;
}

std::string_view Parameters::text(std::string_view name, std::string_view fallback) const {
  const auto found = values_.find(name);
  return found == values_.end() ? fallback : found->second;
}

int32_t Parameters::integer(std::string_view name, int32_t fallback, int32_t lowest, int32_t highest) const {
  const int32_t value = parse_parameter(name, trimmed(text(name)), fallback);
  if (value < lowest || value > highest) {
    fail(ErrorCode::Damaged, "the parameter {} is {}, not between {} and {}", name, value, lowest, highest);
  }
  return value;
}

float Parameters::real(std::string_view name, float fallback) const {
  return parse_parameter(name, trimmed(text(name)), fallback);
}

}  // namespace textlite::android

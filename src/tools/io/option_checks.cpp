#include "tools/io/option_checks.h"

#include <cmath>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/io/file_system.h"
#include "tools/io/text.h"

namespace textlite::io {

void require_usage(bool holds, std::string_view message) {
  if (!holds) fail(ErrorCode::Usage, "{}", message);
}

void require_between(std::string_view flag, std::optional<double> value, double lowest, double highest) {
  if (!value || (*value >= lowest && *value <= highest)) return;
  fail(ErrorCode::Usage, "{}: {} is not between {} and {}", flag, *value, lowest, highest);
}

void protect_inputs(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (is_same_file(output, input)) {
      fail(ErrorCode::Usage, "{} is one of the inputs, and would be written over; name another output",
           output);
    }
  }
}

int64_t parse_size(const std::string& text) {
  static constexpr std::pair<std::string_view, double> kUnits[] = {
      {"", 1},     {"b", 1},        {"k", 1e3}, {"kb", 1e3}, {"kib", 0x1p10}, {"m", 1e6},
      {"mb", 1e6}, {"mib", 0x1p20}, {"g", 1e9}, {"gb", 1e9}, {"gib", 0x1p30}};
  const size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  const double number = parse_number(text.substr(0, digits)).value_or(0);
  for (const auto& [unit, bytes] : kUnits) {
    if (number > 0 && utf8::fold_case(text.substr(digits)) == unit)
      return std::llround(std::min(number * bytes, 0x1p40));
  }
  fail(ErrorCode::Usage, "\"{}\" is not a size; write it as 500kB or 1.5MB", text);
}

}  // namespace textlite::io

#include "tools/io/option_checks.h"

#include <filesystem>

#include "device/base/error.h"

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
    if (std::error_code absent;
        std::filesystem::equivalent(output, input == "-" ? "/dev/stdin" : input, absent)) {
      fail(ErrorCode::Usage, "{} is one of the inputs, and would be written over; name another output",
           output);
    }
  }
}

}  // namespace textlite::io

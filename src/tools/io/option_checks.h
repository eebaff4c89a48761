#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What jobs demand of their options, whichever front end filled them in. All throw ErrorCode::Usage.
namespace textlite::io {

void require_usage(bool holds, std::string_view message);

/// An absent value passes.
void require_between(std::string_view flag, std::optional<double> value, double lowest, double highest);

/// Refuses an output that is one of the inputs, under any name. "-" is standard input; "" is no input.
void protect_inputs(const std::string& output, const std::vector<std::string>& inputs);

/// "500kB", "1.5 MB", "2MiB" or a number of bytes.
int64_t parse_size(const std::string& text);

/// One value of an option that is picked by name.
template <typename T>
struct Choice {
  std::string_view name;
  T value;
};

}  // namespace textlite::io

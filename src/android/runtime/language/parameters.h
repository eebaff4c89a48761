#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace textlite::android {

std::string_view trimmed(std::string_view text);

/// The trimmed parts that are not empty.
std::vector<std::string_view> split_list(std::string_view list, char separator);

/// Named values, borrowed from a model file. A malformed one throws ErrorCode::Damaged.
class Parameters {
 public:
  /// From "key=value,key=value".
  static Parameters of_list(std::string_view list);

  void set(std::string_view name, std::string_view value) { values_[name] = value; }

  std::string_view text(std::string_view name, std::string_view fallback = "") const;
  bool flag(std::string_view name) const { return text(name) == "true"; }
  int32_t integer(std::string_view name, int32_t fallback, int32_t lowest, int32_t highest) const;
  float real(std::string_view name, float fallback) const;

 private:
  std::map<std::string_view, std::string_view> values_;
};

}  // namespace textlite::android

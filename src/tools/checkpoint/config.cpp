#include "tools/checkpoint/config.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "device/base/error.h"

namespace textlite {
namespace {

constexpr int kMaxConfigDepth = 64;
constexpr size_t kMaxConfigValues = 1 << 23;  // the largest tokenizers have about 2,000,000
constexpr size_t kLongestShownKey = 200;
constexpr int64_t kMaxConfigSize = 1 << 24;

/// Parsed, a value takes up to a hundred bytes, and printing one recurses. So both are bounded beforehand.
void check_json_limits(std::string_view json, const std::string& file) {
  int64_t depth = 0;
  size_t values = 0;
  bool in_string = false;
  for (size_t position = 0; position < json.size(); ++position) {
    const char letter = json[position];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\') ++position;
    if (in_string) continue;
    const bool opens = letter == '[' || letter == '{';
    depth += opens - (letter == ']' || letter == '}');
    values += opens || letter == ',';
    if (depth > kMaxConfigDepth) {
      fail(ErrorCode::TooLarge, "{} nests more than {} levels deep; mend it or download it again", file,
           kMaxConfigDepth);
    }
  }
  if (values > kMaxConfigValues) {
    fail(ErrorCode::TooLarge, "{} has {} values, past the limit of {}; mend it or download it again", file,
         values, kMaxConfigValues);
  }
}

}  // namespace

Config Config::parse(std::string_view json, const std::string& file) {
  check_json_limits(json, file);
  try {
    return {std::make_shared<const nlohmann::json>(nlohmann::json::parse(json)), file, ""};
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail(ErrorCode::Damaged, "{} is not valid JSON ({}); mend it or download it again", file,
         cause.substr(cause.find(' ') + 1, 200));
  }
}

std::optional<Config> Config::find(std::string_view key) const {
  if (!is_object()) expected("an object");
  const auto member = value_->find(key);
  if (member == value_->end() || member->is_null()) return std::nullopt;
  // Each value below this one has a copy of the path.
  const std::string_view shown = key.substr(0, kLongestShownKey);
  return Config({value_, &*member}, file_, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", shown));
}

Config Config::at(std::string_view key) const {
  std::optional<Config> member = find(key);
  if (!member) fail(ErrorCode::Damaged, "{} lacks \"{}\"; add it, or save the model again", place(), key);
  return *std::move(member);
}

std::string Config::text(std::string_view key, std::string_view fallback) const {
  return has(key) ? text(key) : std::string(fallback);
}

std::string Config::one_of(std::string_view key, const std::vector<std::string_view>& names) const {
  return has(key) ? at(key).as_one_of(names) : std::string(names[0]);
}

std::vector<Config> Config::items(std::string_view key) const {
  return has(key) ? at(key).items() : std::vector<Config>();
}

std::string Config::as_one_of(const std::vector<std::string_view>& names) const {
  if (std::ranges::count(names, as_text()) > 0) return as_text();
  refuse(*this, fmt::format("textlite implements only {}", fmt::join(names, ", ")));
}

int32_t Config::as_size(int32_t lowest) const {
  const int64_t value = as_integer();
  if (value < lowest || value > kMaxConfigSize)
    expected(fmt::format("from {} to {}", lowest, kMaxConfigSize));
  return static_cast<int32_t>(value);
}

int64_t Config::as_integer() const {
  const nlohmann::json& value = *value_;
  if (value.is_number_integer() && !value.is_number_unsigned()) return value.get<int64_t>();
  if (!is_number() || as_number() != std::floor(as_number())) expected("a whole number");
  // Hugging Face writes 1e30 for "no limit".
  if (std::abs(as_number()) >= 0x1p63) return as_number() > 0 ? INT64_MAX : INT64_MIN;
  return value.get<int64_t>();
}

double Config::as_number() const {
  if (!is_number()) expected("a number");
  return value_->get<double>();
}

bool Config::as_flag() const {
  if (!value_->is_boolean()) expected("true or false");
  return value_->get<bool>();
}

std::string Config::as_text() const {
  if (!is_text()) expected("a string");
  return value_->get<std::string>();
}

std::vector<Config> Config::items() const {
  if (!is_list()) expected("a list");
  std::vector<Config> items;
  for (const nlohmann::json& item : *value_) {
    items.push_back(Config({value_, &item}, file_, fmt::format("{}[{}]", path_, items.size())));
  }
  return items;
}

std::vector<std::string> Config::keys() const {
  if (!is_object()) expected("an object");
  std::vector<std::string> keys;
  for (const auto& member : value_->items()) keys.push_back(member.key());
  return keys;
}

Config Config::updated(const Config& changes) const {
  if (!is_object()) expected("an object");
  if (!changes.is_object()) changes.expected("an object");
  auto copy = std::make_shared<nlohmann::json>(*value_);
  copy->update(*changes.value_);
  return {std::move(copy), file_, path_};
}

bool Config::is_text() const { return value_->is_string(); }
bool Config::is_number() const { return value_->is_number(); }
bool Config::is_list() const { return value_->is_array(); }
bool Config::is_object() const { return value_->is_object(); }

std::string Config::place() const { return path_.empty() ? file_ : fmt::format("{}: \"{}\"", file_, path_); }

std::string Config::to_json() const { return value_->dump(); }

void Config::expected(std::string_view kind) const {
  fail(ErrorCode::Damaged, "{} must be {}, not {:.60}; mend the file", place(), kind, to_json());
}

void refuse(const Config& option, std::string_view reason) {
  fail(ErrorCode::Unsupported, "{} is {:.200}: {}", option.place(), option.to_json(), reason);
}

void refuse_if_true(const Config& config, std::string_view key, std::string_view reason) {
  if (config.flag(key, false)) refuse(config.at(key), reason);
}

void refuse_unknown_keys(const Config& config, std::initializer_list<std::string_view> known) {
  for (const std::string& key : config.keys()) {
    if (!config.has(key) || std::ranges::count(known, key) > 0) continue;
    const std::string value = config.at(key).to_json();
    if (value == "false" || value == "{}" || value == "[]" || value == "\"\"") continue;
    refuse(config.at(key), "textlite does not implement this option, and it may change the model's answers");
  }
}

}  // namespace textlite

#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace textlite {

/// A value in a JSON file. Errors name the file and the key. Copies share the file, and keep it alive.
/// A key whose value is null counts as absent, as it does for Hugging Face.
class Config {
 public:
  /// `file` is the name that errors show.
  static Config parse(std::string_view json, const std::string& file);

  bool has(std::string_view key) const { return find(key).has_value(); }
  std::optional<Config> find(std::string_view key) const;
  /// Throws if the key is absent.
  Config at(std::string_view key) const;

  int64_t integer(std::string_view key) const { return at(key).as_integer(); }
  double number(std::string_view key) const { return at(key).as_number(); }
  std::string text(std::string_view key) const { return at(key).as_text(); }

  int64_t integer(std::string_view key, int64_t fallback) const { return has(key) ? integer(key) : fallback; }
  double number(std::string_view key, double fallback) const { return has(key) ? number(key) : fallback; }
  bool flag(std::string_view key, bool fallback) const { return has(key) ? at(key).as_flag() : fallback; }
  std::string text(std::string_view key, std::string_view fallback) const;
  /// A string that must be one of `names`. The first is the default.
  std::string one_of(std::string_view key, const std::vector<std::string_view>& names) const;
  /// None if the key is absent.
  std::vector<Config> items(std::string_view key) const;

  /// A size or a count is an integer from 1 to 2^24, and an index may be 0 too.
  int32_t size(std::string_view key) const { return at(key).as_size(); }
  int32_t size(std::string_view key, int32_t fallback) const { return has(key) ? size(key) : fallback; }
  int32_t index(std::string_view key, int32_t fallback) const {
    return has(key) ? at(key).as_size(0) : fallback;
  }

  /// These throw if the value has another type.
  int64_t as_integer() const;
  double as_number() const;
  bool as_flag() const;
  std::string as_text() const;
  int32_t as_size(int32_t lowest = 1) const;
  std::vector<Config> items() const;
  /// An object's keys, sorted.
  std::vector<std::string> keys() const;

  /// A string, or any other value as JSON.
  std::string as_label() const { return is_text() ? as_text() : to_json(); }
  /// These two refuse any other string, and list the known ones.
  std::string as_one_of(const std::vector<std::string_view>& names) const;
  template <typename T>
  T as_choice(const std::map<std::string_view, T>& choices) const {
    std::vector<std::string_view> names;
    names.reserve(choices.size());
    for (const auto& choice : choices) names.push_back(choice.first);
    return choices.at(as_one_of(names));
  }

  /// A copy of an object, in which the members of `changes` replace its own.
  Config updated(const Config& changes) const;
  Config updated(std::string_view json) const { return updated(parse(json, place())); }

  bool is_text() const;
  bool is_number() const;
  bool is_list() const;
  bool is_object() const;

  /// For messages: `config.json: "rope_scaling.factor"`.
  std::string place() const;
  std::string to_json() const;

 private:
  Config(std::shared_ptr<const nlohmann::json> value, std::string file, std::string path)
      : value_(std::move(value)), file_(std::move(file)), path_(std::move(path)) {}
  [[noreturn]] void expected(std::string_view kind) const;

  std::shared_ptr<const nlohmann::json> value_;  // shares ownership of the whole document
  std::string file_;
  std::string path_;
};

/// Fails, naming the option and its value.
[[noreturn]] void refuse(const Config& option, std::string_view reason);
void refuse_if_true(const Config& config, std::string_view key, std::string_view reason);
/// Refuses any other key that is switched on, which is to say not null, false or empty.
void refuse_unknown_keys(const Config& config, std::initializer_list<std::string_view> known);

}  // namespace textlite

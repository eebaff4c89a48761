#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace textlite::io {

/// Builds one line of JSON, and places the commas:
///
///   JsonWriter json;
///   json.begin_object().field("rows", 872).key("ids").array(ids).end_object();
///   print_line(json.text());
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  /// Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& value(std::string_view text);
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool truth) { return raw(truth ? "true" : "false"); }
  /// The shortest digits that read back as the same number; null if it is not finite.
  JsonWriter& value(float number);
  JsonWriter& value(double number);
  JsonWriter& value(std::integral auto number) { return raw(std::to_string(number)); }
  JsonWriter& null() { return raw("null"); }
  /// A value that is JSON already.
  JsonWriter& raw(std::string_view json);

  JsonWriter& field(std::string_view name, const auto& content) { return key(name).value(content); }

  JsonWriter& array(const auto& values) {
    begin_array();
    for (const auto& element : values) value(element);
    return end_array();
  }

  /// An array with an object for each item, whose fields `write_fields` adds.
  JsonWriter& objects(const auto& items, const auto& write_fields) {
    begin_array();
    for (const auto& item : items) {
      begin_object();
      write_fields(item);
      end_object();
    }
    return end_array();
  }

  const std::string& text() const { return text_; }

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace textlite::io

#include "tools/io/json_writer.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "device/base/utf8.h"

namespace textlite::io {
namespace {

template <typename Number>
JsonWriter& write_json_number(JsonWriter& json, Number number) {
  if (!std::isfinite(number)) return json.null();
  std::array<char, 32> digits;
  return json.raw({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr});
}

/// Beyond what JSON asks for, this covers what steers a terminal, or ends a line for some readers.
bool needs_json_escape(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029;
}

}  // namespace

JsonWriter& JsonWriter::raw(std::string_view json) {
  if (needs_comma_) text_ += ", ";
  text_ += json;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  text_ += ": ";
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  raw("\"");
  for (size_t position = 0; position < text.size();) {
    const char32_t code = utf8::next(text, position);
    if (code == '"' || code == '\\' || code == '\n') {
      text_ += '\\';
      text_ += code == '\n' ? 'n' : static_cast<char>(code);
    } else if (needs_json_escape(code)) {
      text_ += fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    } else if (code < 0x80) {
      text_ += static_cast<char>(code);
    } else {
      utf8::append(text_, code);
    }
  }
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(float number) { return write_json_number(*this, number); }

JsonWriter& JsonWriter::value(double number) { return write_json_number(*this, number); }

}  // namespace textlite::io

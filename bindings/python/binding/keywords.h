#pragma once

#include <optional>
#include <string>
#include <vector>

#include "binding/interpreter.h"
#include "device/base/bytes.h"
#include "device/base/error.h"
#include "tools/io/option_checks.h"
#include "tools/io/reader.h"

namespace textlite::python {

/// A model that was given as a path or as bytes.
struct ModelSource {
  /// The path, or else what messages call the bytes.
  std::string name;
  std::optional<Bytes> content;

  Bytes read() const;
};

/// The arguments of a Python function, by name. None leaves a target as it is. A value of another type is a
/// TypeError that names the argument.
class Keywords {
 public:
  explicit Keywords(nb::dict values) : values_(std::move(values)) {}

  nb::object operator[](const char* name) const { return values_[name]; }

  /// For a bool, a number, a std::string, or a std::optional of one.
  template <typename T>
  void read(const char* name, T& target) const {
    if (const nb::object value = values_[name]; !value.is_none()) convert(name, value, target);
  }

  /// For a value that `parse` makes of a string.
  template <typename T, typename Parse>
  void read_parsed(const char* name, T& target, Parse parse) const {
    std::optional<std::string> text;
    read(name, text);
    if (text) target = in_context(name, [&] { return parse(*text); });
  }

  template <typename Target, typename T, size_t kCount>
  void read_choice(const char* name, Target& target, const io::Choice<T> (&choices)[kCount]) const {
    read_parsed(name, target, [&](const std::string& text) { return io::choose(choices, text); });
  }

  // For None, these give an empty string or list, or 0.
  std::string path(const char* name) const { return path_of(name, values_[name]); }
  std::vector<std::string> paths(const char* name) const;
  /// A path, or for rows that came as the bytes of JSON, the name that `columns()` keeps them under.
  std::string data(const char* name) const;
  /// A string, or an integer as it would be typed.
  std::string word(const char* name) const;
  int threads() const;

  ModelSource model() const;
  io::ReadOptions columns() const;

  static std::string path_of(const char* name, nb::handle value);
  static std::string text_of(const char* name, nb::handle value);

 private:
  static int64_t integer_of(const char* name, nb::handle value, int64_t lowest, int64_t highest);

  static void convert(const char* name, nb::handle value, bool& target);
  static void convert(const char* name, nb::handle value, double& target);
  static void convert(const char* name, nb::handle value, float& target);
  static void convert(const char* name, nb::handle value, std::string& target) {
    target = text_of(name, value);
  }
  template <std::integral T>
  static void convert(const char* name, nb::handle value, T& target) {
    target = integer_of(name, value, std::numeric_limits<T>::min(),
                        std::numeric_limits<std::make_signed_t<T>>::max());
  }
  template <typename T>
  static void convert(const char* name, nb::handle value, std::optional<T>& target) {
    convert(name, value, target.emplace());
  }

  nb::dict values_;
};

}  // namespace textlite::python

#pragma once

#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "binding/interpreter.h"
#include "cli/command_line.h"
#include "device/base/bytes.h"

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

  /// Gives each flag the keyword of its name, and the positional arguments those that are named here.
  void fill(cli::Flags& flags, const std::vector<std::string>& positional = {}) const;

  /// For what is no flag: a bool, an integer, a std::string, or a std::optional of one.
  template <typename T>
  void read(const char* name, T& target) const {
    if (const nb::object value = values_[name]; !value.is_none()) convert(name, value, target);
  }

  // For None, these give an empty string, or 0.
  std::string path(const char* name) const { return path_of(name, values_[name]); }
  /// A string, or an integer as it would be typed.
  std::string word(const char* name) const;
  int threads() const;

  ModelSource model() const;

  static std::string path_of(const char* name, nb::handle value);
  static std::string text_of(const char* name, nb::handle value);

 private:
  static int64_t integer_of(const char* name, nb::handle value, int64_t lowest, int64_t highest);

  static void convert(const char* name, nb::handle value, bool& target);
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

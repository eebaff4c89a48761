#pragma once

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

  /// One keyword, read as the flag of its name would be.
  template <typename T>
  void read(const char* name, T& target) const {
    cli::Flags flags;
    flags.add(std::string("--") + name, target, "");
    fill(flags);
  }

  /// Empty for None.
  std::string path(const char* name) const { return path_of(name, values_[name]); }
  int threads() const;
  ModelSource model() const;

  static std::string path_of(const char* name, nb::handle value);
  static std::string text_of(const char* name, nb::handle value);

 private:
  nb::dict values_;
};

}  // namespace textlite::python

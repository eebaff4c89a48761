#include "binding/keywords.h"

#include <algorithm>
#include <memory>

#include "device/base/error.h"
#include "device/tflite/reader.h"
#include "tools/io/reader.h"

namespace textlite::python {
namespace {

[[noreturn]] void refuse_type(const char* name, const char* wanted, nb::handle value) {
  throw nb::type_error(
      fmt::format("{} must be {}, not {}", name, wanted, nb::inst_name(value).c_str()).c_str());
}

/// The value as it would be typed after its flag.
std::string typed(const char* name, nb::handle value, const cli::Flag& flag) {
  using ValueType = cli::Flag::ValueType;
  const bool takes_integer = flag.type != ValueType::Text || flag.value == "COLUMN" || flag.value == "SIZE";
  if (takes_integer && PyIndex_Check(value.ptr()) != 0) return nb::str(nb::handle(nb::int_(value))).c_str();
  if (flag.type == ValueType::Integer) refuse_type(name, "an int", value);
  if (double number = 0; flag.type == ValueType::Number) {
    if (!nb::try_cast(value, number)) refuse_type(name, "a number", value);
    return fmt::format("{}", number);
  }
  const bool is_path =
      !flag.names.starts_with('-') || flag.value == "FILE" || flag.value == "FOLDER" || flag.value == "MODEL";
  if (is_path && value.is_none()) refuse_type(name, "a path", value);
  return is_path ? Keywords::path_of(name, value) : Keywords::text_of(name, value);
}

/// "-m,--max-size,--alias" is max_size.
std::string keyword_of(const cli::Flag& flag) {
  std::string name = flag.names.substr(flag.names.find("--") + 2);
  name.resize(std::min(name.find(','), name.size()));
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace

Bytes ModelSource::read() const { return content ? *content : map_model_file(name); }

std::string Keywords::path_of(const char* name, nb::handle value) {
  if (value.is_none()) return "";
  if (!nb::isinstance<nb::str>(value) && !nb::hasattr(value, "__fspath__"))
    refuse_type(name, "a path", value);
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(value.ptr(), &encoded) == 0) throw nb::python_error();
  return nb::steal<nb::bytes>(encoded).c_str();
}

std::string Keywords::text_of(const char* name, nb::handle value) {
  if (!nb::isinstance<nb::str>(value)) refuse_type(name, "a str", value);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<size_t>(size)};
}

void Keywords::fill(cli::Flags& flags, const std::vector<std::string>& positional) const {
  size_t positions = 0;
  for (const auto& flag : flags.all()) {
    const std::string keyword = flag->names.starts_with('-') ? keyword_of(*flag) : positional.at(positions++);
    const char* name = keyword.c_str();
    if (!values_.contains(name)) continue;
    const nb::object value = values_[name];
    if (value.is_none() && !flag->is_required) continue;
    const auto assign = [&](const std::string& text) {
      flag->was_given = true;
      in_context(name, [&] { flag->store(text); });
    };
    if (flag->kind == cli::Flag::Kind::Switch) {
      bool is_on = false;
      if (!nb::try_cast(value, is_on)) refuse_type(name, "True or False", value);
      if (is_on) assign("");
    } else if (nb::isinstance<nb::bytearray>(value) && flags.read_options != nullptr) {
      // Rows, as textlite/_data.py hands them over.
      const auto json = nb::cast<nb::bytearray>(value);
      const std::string stand_in = fmt::format("<{}>", name);
      flags.read_options->in_memory[stand_in] = std::make_shared<std::string>(json.c_str(), json.size());
      assign(stand_in);
    } else if (flag->kind == cli::Flag::Kind::Many && !nb::isinstance<nb::str>(value) &&
               nb::hasattr(value, "__iter__")) {
      for (const nb::handle each : value) assign(typed(name, each, *flag));
    } else {
      assign(typed(name, value, *flag));
    }
  }
}

int Keywords::threads() const {
  int threads = 0;
  cli::Flags flags;
  flags.add_threads(threads);
  fill(flags);
  return threads;
}

ModelSource Keywords::model() const {
  const nb::object value = values_["model"];
  if (PyObject_CheckBuffer(value.ptr()) == 0 || nb::isinstance<nb::str>(value)) {
    if (value.is_none()) refuse_type("model", "a path or bytes", value);
    return {path_of("model", value)};
  }
  const nb::bytes content(value);
  return {"the model", Bytes::copy({content.c_str(), content.size()})};
}

}  // namespace textlite::python

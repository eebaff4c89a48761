#include "binding/keywords.h"

#include <cmath>

#include "device/base/thread_pool.h"
#include "device/tflite/model_path.h"

namespace textlite::python {
namespace {

[[noreturn]] void refuse_type(const char* name, const char* wanted, nb::handle value) {
  throw nb::type_error(
      fmt::format("{} must be {}, not {}", name, wanted, nb::inst_name(value).c_str()).c_str());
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

std::vector<std::string> Keywords::paths(const char* name) const {
  const nb::object values = values_[name];
  if (values.is_none()) return {};
  if (nb::isinstance<nb::str>(values) || !nb::hasattr(values, "__iter__")) return {path_of(name, values)};
  std::vector<std::string> paths;
  for (const nb::handle value : values) paths.push_back(path_of(name, value));
  return paths;
}

std::string Keywords::data(const char* name) const {
  return nb::isinstance<nb::bytes>(values_[name]) ? fmt::format("<{}>", name) : path(name);
}

std::string Keywords::word(const char* name) const {
  const nb::object value = values_[name];
  if (value.is_none()) return "";
  return PyIndex_Check(value.ptr()) ? std::to_string(integer_of(name, value, 0, INT64_MAX))
                                    : text_of(name, value);
}

int Keywords::threads() const {
  const nb::object value = values_["threads"];
  return value.is_none() ? 0 : ThreadPool(integer_of("threads", value, 1, INT32_MAX)).threads();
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

io::ReadOptions Keywords::columns() const {
  io::ReadOptions options{word("text_column"), word("pair_column"), word("label_column")};
  read("label_separator", options.label_separator);
  read("no_header", options.no_header);
  read("encoding", options.encoding);
  for (const char* name : {"data", "calibration_dataset", "trim_vocabulary"}) {
    if (!values_.contains(name) || !nb::isinstance<nb::bytes>(values_[name])) continue;
    const auto json = nb::cast<nb::bytes>(values_[name]);
    options.in_memory[data(name)] = std::make_shared<std::string>(json.c_str(), json.size());
  }
  return options;
}

int64_t Keywords::integer_of(const char* name, nb::handle value, int64_t lowest, int64_t highest) {
  if (PyIndex_Check(value.ptr()) == 0) refuse_type(name, "an int", value);
  int64_t number = 0;
  if (!nb::try_cast(value, number) || number < lowest || number > highest) {
    fail(ErrorCode::Usage, "{}: {} is not between {} and {}", name, nb::str(value).c_str(), lowest, highest);
  }
  return number;
}

void Keywords::convert(const char* name, nb::handle value, bool& target) {
  if (!nb::try_cast(value, target)) refuse_type(name, "True or False", value);
}

void Keywords::convert(const char* name, nb::handle value, double& target) {
  if (!nb::try_cast(value, target)) refuse_type(name, "a number", value);
  if (!std::isfinite(target)) fail(ErrorCode::Usage, "{}: {} is not a number such as 0.5", name, target);
}

void Keywords::convert(const char* name, nb::handle value, float& target) {
  double number = 0;
  convert(name, value, number);
  target = number;
}

}  // namespace textlite::python

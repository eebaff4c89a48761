#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "device/base/function_ref.h"
#include "device/base/reporter.h"

namespace textlite {
class Session;
}  // namespace textlite

namespace textlite::python {

namespace nb = nanobind;

/// Runs `action` with the GIL released. Its reporter turns warnings into Python's, and lets Python handle
/// signals, so Ctrl-C stops the action at its next progress or poll.
void run_without_gil(FunctionRef<void(Reporter&)> action);

/// Raises each Error as the exception of its code.
void translate_errors();

/// Adds the classes of `textlite._core`, which textlite/_core.pyi describes.
void bind_models(nb::module_& module);
void bind_index(nb::module_& module);

/// Runs `action` without the GIL, on a session of a `textlite._core.Model`.
void with_session(nb::handle model, FunctionRef<void(Session&, Reporter&)> action);

/// Bytes that are not UTF-8, which a model's labels may hold, become U+FFFD.
nb::str to_str(std::string_view text);

template <typename Range, typename Convert>
nb::list to_list(const Range& values, Convert convert) {
  nb::list list;
  for (const auto& value : values) list.append(convert(value));
  return list;
}

}  // namespace textlite::python

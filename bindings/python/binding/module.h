#pragma once

#include "binding/interpreter.h"

/// Each adds its part of `textlite._core`, which textlite/_core.pyi describes.
namespace textlite::python {

void bind_model(nb::module_& module);
void bind_text_tools(nb::module_& module);
void bind_jobs(nb::module_& module);

}  // namespace textlite::python

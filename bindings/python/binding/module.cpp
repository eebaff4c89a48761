#include "binding/module.h"

#include "binding/keywords.h"
#include "cli/program.h"

NB_MODULE(_core, module) {
  namespace python = textlite::python;
  // A model that a cache or a daemon thread holds at exit is no fault.
  nanobind::set_leak_warnings(false);
  python::translate_errors();
  python::bind_model(module);
  python::bind_text_tools(module);
  python::bind_jobs(module);
  module.attr("VERSION") = TEXTLITE_VERSION;
  module.def("run_program", [](const nanobind::list& arguments) {
    std::vector<std::string> words;
    for (const nanobind::handle word : arguments)
      words.push_back(python::Keywords::path_of("an argument", word));
    return textlite::cli::run_program(std::move(words));
  });
}

// The module `textlite._core`, and its functions, which are whole commands.

#include "android/tools/inspection.h"
#include "binding/keywords.h"
#include "cli/metadata_flags.h"
#include "cli/output.h"
#include "device/base/error.h"
#include "device/base/os.h"
#include "device/tflite/reader.h"
#include "tools/inspect/inspection.h"
#include "tools/io/file_system.h"
#include "tools/io/json_writer.h"
#include "tools/jobs/metadata.h"
#include "tools/mediapipe/metadata_view.h"
#include "tools/write/tflite_writer.h"

namespace textlite::python {
namespace {

nb::str json_of_job(FunctionRef<std::string(Reporter&)> job) {
  std::string json;
  run_without_gil([&](Reporter& reporter) { json = job(reporter); });
  return to_str(json);
}

/// Runs a command, and returns what it prints with --json.
nb::str run_command(const char* name, const nb::dict& values, const nb::args& positional) {
  cli::Flags flags;
  const std::unique_ptr<cli::Command> command = cli::find_command(name).create();
  command->declare(flags);
  std::vector<std::string> names;
  for (const nb::handle each : positional) names.push_back(Keywords::text_of("a name", each));
  values["json"] = true;
  Keywords(values).fill(flags, names);
  return json_of_job(
      [&](Reporter& reporter) { return cli::capture_output([&] { command->run(reporter); }); });
}

nb::str inspect_job(const nb::dict& keywords) {
  const ModelSource source = Keywords(keywords).model();
  return json_of_job([&](Reporter& /*reporter*/) {
    const Bytes file = source.read();
    return android::looks_like_android_model(file.view())
               ? to_json(android::inspect_android_model(file, source.name))
               : to_json(inspect::inspect_model(file, source.name));
  });
}

/// By locale, a path or a list of names.
std::vector<mediapipe::LabelSource> label_sources(const nb::dict& labels) {
  std::vector<mediapipe::LabelSource> sources;
  for (const auto [locale, value] : labels) {
    mediapipe::LabelSource& source = sources.emplace_back();
    source.locale = Keywords::text_of("a locale", locale);
    if (nb::isinstance<nb::list>(value)) {
      for (const nb::handle name : value) source.names.push_back(Keywords::text_of("a label", name));
    } else {
      source.path = Keywords::path_of("labels", value);
    }
  }
  return sources;
}

nb::tuple metadata_job(const nb::dict& values, bool rewrites) {
  const Keywords keywords(values);
  const ModelSource source = keywords.model();
  const std::string folder = keywords.path("extract");
  mediapipe::MetadataOptions options{.input = source.name, .output = keywords.path("output")};
  options.labels = label_sources(nb::cast<nb::dict>(keywords["labels_by_locale"]));
  cli::Flags flags;
  std::vector<std::string> typed_labels;
  cli::add_metadata_flags(flags, options, typed_labels);
  keywords.fill(flags);

  Bytes file;
  io::JsonWriter report;
  report.begin_object();
  const nb::str json = json_of_job([&](Reporter& reporter) {
    file = source.content ? *source.content : io::read_model_to_rewrite(source.name, options.output);
    if (rewrites) {
      const jobs::DescribedModel described = jobs::write_metadata(file, options, reporter);
      file = tflite_bytes(described.model);
      described.runs_on.add_to(report);
    }
    return in_context(source.name, [&] {
      const ModelFile model = read_tflite(file);
      if (!folder.empty()) mediapipe::extract_metadata(model, folder);
      return mediapipe::metadata_json_line(model);
    });
  });
  return nb::make_tuple(nb::bytes(file.data(), file.size()), json, to_str(report.end_object().text()));
}

int run_program(const nb::list& arguments) {
  std::vector<std::string> words;
  for (const nb::handle word : arguments) words.push_back(Keywords::path_of("an argument", word));
  return cli::run_program(std::move(words));
}

}  // namespace
}  // namespace textlite::python

NB_MODULE(_core, module) {
  using namespace textlite::python;
  // A model that a cache or a daemon thread holds at exit is no fault.
  nb::set_leak_warnings(false);
  textlite::request_amx();  // Python sizes its signal stack for the tiles
  translate_errors();
  bind_models(module);
  bind_index(module);
  module.attr("VERSION") = TEXTLITE_VERSION;
  module.def("run_command", run_command).def("run_program", run_program);
  module.def("inspect", inspect_job).def("metadata", metadata_job);
}

#include "cli/command_line.h"
#include "cli/metadata_flags.h"
#include "cli/output.h"
#include "device/base/error.h"
#include "device/base/mapped_file.h"
#include "device/tflite/reader.h"
#include "tools/io/file_system.h"
#include "tools/jobs/metadata.h"
#include "tools/mediapipe/metadata_view.h"

namespace textlite::cli {
namespace {

constexpr const char* kShowingHeading = "Showing";

/// "FILE" or "LOCALE=FILE". A file whose own name looks like the second form wins.
mediapipe::LabelSource parse_label_source(const std::string& text) {
  const size_t end =
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
  if (end == std::string::npos || end < 2 || text[end] != '=' || path_exists(text)) return {text};
  return {text.substr(end + 1), text.substr(0, end)};
}

class MetadataCommand final : public Command {
  void declare(Flags& flags) override {
    flags_ = &flags;
    flags.start_group(kShowingHeading);
    flags.add("IN", options_.input, "A .tflite file").required();
    flags.add("OUT", options_.output,
              "Where to write it with new metadata; may be IN. Without it, IN is only shown");
    flags.add("--json", json_, "Print the metadata as MediaPipe's JSON, on one line");
    flags.add("--extract FOLDER", folder_, "Write metadata.json and the packed files into a folder");
    flags.accept_threads();
    add_metadata_flags(flags, options_, label_arguments_);
  }

  void check_usage() const {
    for (const auto& flag : flags_->all()) {
      if (flag->was_given && flag->heading != kShowingHeading && !flag->heading.empty() &&
          options_.output.empty()) {
        fail(ErrorCode::Usage, "{} changes the model, so name the file to write: textlite metadata IN OUT …",
             flag->names);
      }
    }
  }

  /// `runs_on` is empty where nothing was written.
  void show(const ModelFile& model, const std::string& runs_on, Reporter& reporter) const {
    if (!folder_.empty()) {
      for (const std::string& path : mediapipe::extract_metadata(model, folder_))
        reporter.note("Wrote " + path);
    }
    // The JSON is MediaPipe's own form, which has no place for more.
    if (json_ && !runs_on.empty()) reporter.note("It runs on " + runs_on);
    if (json_) return print_line(mediapipe::metadata_json_line(model));
    Table table;
    for (auto& [title, text] : mediapipe::summarize_metadata(model)) table.add({title, text});
    if (!runs_on.empty()) table.add({"Runs on", runs_on});
    table.print();
  }

  void run(Reporter& reporter) override {
    check_usage();
    for (const std::string& text : label_arguments_) options_.labels.push_back(parse_label_source(text));
    const jobs::DescribedModel result =
        options_.output.empty()
            ? jobs::DescribedModel{read_tflite_file(options_.input)}
            : jobs::write_metadata(io::read_model_to_rewrite(options_.input, options_.output), options_,
                                   reporter);
    in_context(options_.input, [&] { show(result.model, result.runs_on.summary, reporter); });
  }

  Flags* flags_ = nullptr;
  mediapipe::MetadataOptions options_;
  std::vector<std::string> label_arguments_;
  std::string folder_;
};

const Registration<MetadataCommand> kMetadata(
    {"metadata", "Add, show or extract the metadata that MediaPipe and the Task Library read",
     "textlite metadata model.tflite app.tflite --labels labels.txt --bert-vocab vocab.txt\n"
     "textlite metadata model.tflite app.tflite --labels labels.txt --regex \"[^\\w\\']+\" --vocab "
     "vocab.txt\n"
     "textlite metadata app.tflite --extract folder"});

}  // namespace
}  // namespace textlite::cli

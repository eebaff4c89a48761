#include <unistd.h>

#include "cli/command_line.h"
#include "cli/output.h"
#include "device/base/error.h"
#include "device/tflite/model_path.h"
#include "device/tflite/reader.h"
#include "tools/jobs/metadata.h"
#include "tools/mediapipe/metadata_view.h"

namespace textlite::cli {
namespace {

constexpr const char* kShowingHeading = "Showing";

/// "FILE" or "LOCALE=FILE". A file whose own name looks like the second form wins.
mediapipe::LabelSource parse_label_source(const std::string& text) {
  const size_t end =
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
  if (end == std::string::npos || end < 2 || text[end] != '=' || access(text.c_str(), F_OK) == 0)
    return {text};
  return {text.substr(end + 1), text.substr(0, end)};
}

class MetadataCommand final : public Command {
  void declare(Flags& flags) override {
    flags_ = &flags;
    flags.add("IN", options_.input, "A .tflite file").required().group(kShowingHeading);
    flags
        .add("OUT", options_.output,
             "Where to write it with new metadata; may be IN. Without it, IN is only shown")
        .group(kShowingHeading);
    flags.add("--json", json_, "Print the metadata as MediaPipe's JSON, on one line").group(kShowingHeading);
    flags.add("--extract", folder_, "Write metadata.json and the packed files into a folder")
        .value_name("FOLDER")
        .group(kShowingHeading);
    flags.accept_threads().group(kShowingHeading);
    declare_inputs();
    declare_outputs(flags);
    declare_general();
  }

  template <typename T>
  Flag& add(const char* names, T& target, const char* value, const char* help) {
    return flags_->add(names, target, help).value_name(value).group(heading_);
  }

  void declare_inputs() {
    heading_ = "Inputs";
    add("--regex", options_.regex, "PATTERN", "Split one input's text at this RE2 pattern of delimiters");
    add("--vocab", options_.vocabulary, "FILE",
        "A Keras word index in JSON; or, with --regex, lines of `token id`");
    add("--bert-vocab", options_.bert_vocabulary, "FILE",
        "A WordPiece vocabulary, one token a line, for three inputs");
    add("--sentencepiece", options_.sentencepiece, "FILE", "A SentencePiece model, for three inputs");
    add("--ids-name", options_.ids_name, "NAME",
        "The input for token ids (serving_default_input_word_ids:0)");
    add("--mask-name", options_.mask_name, "NAME", "The input for the mask (serving_default_input_mask:0)");
    add("--segment-name", options_.segment_name, "NAME",
        "The input for segments (serving_default_input_type_ids:0)");
    add("--mean", options_.mean, "X",
        "For an image model, which gets (pixel - mean) / std for pixels from 0 to 255");
    add("--std", options_.deviation, "X", "Goes with --mean");
  }

  void declare_outputs(Flags& flags) {
    heading_ = "Outputs";
    add("--labels", label_arguments_, "[LOCALE=]FILE",
        "One label a line, or JSON. Repeat it, with locales, for translations");
    add("--score-calibration", options_.calibration, "FILE",
        "For each class, a line of scale,slope,offset[,min_score]");
    flags
        .add_choice("--score-transform", options_.score_transform, mediapipe::kScoreTransforms,
                    "Applied to a score before its calibration (identity)")
        .group(heading_);
    add("--default-score", options_.default_score, "X",
        "For a class with no calibration, or under its min_score (0)");
    add("--score-threshold", options_.score_threshold, "X", "Apps drop classes that score less");
    add("--output-name", options_.output_name, "NAME",
        "What apps call the output; the Task Library wants `probability`");
    flags
        .add_choice("--task", options_.task, mediapipe::kMetadataTasks,
                    "By default what the labels or the graph imply")
        .value_name("TASK")
        .group(heading_);
  }

  void declare_general() {
    heading_ = "About the model";
    add("--name", options_.name, "TEXT", "Its name");
    add("--description", options_.description, "TEXT", "What it does");
    add("--model-version", options_.version, "TEXT", "Its version");
    add("--author", options_.author, "TEXT", "Who made it");
    add("--license", options_.license, "TEXT", "Its licence");
    add("--min-parser-version", options_.min_parser_version, "X.Y.Z",
        "Ask for a newer parser than the metadata needs");
    add("--pack", options_.extra_files, "FILE", "One more file to pack in the model; may be repeated");
    add("--encoding", options_.encoding, "NAME", "The encoding of the text files, if it is not UTF-8");
  }

  void check_usage() const {
    for (const auto& flag : flags_->all()) {
      if (flag->was_given && flag->heading != kShowingHeading && options_.output.empty()) {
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
        options_.output.empty() ? jobs::DescribedModel{read_tflite_file(options_.input)}
                                : jobs::write_metadata(map_model_file(options_.input), options_, reporter);
    in_context(options_.input, [&] { show(result.model, result.runs_on.summary, reporter); });
  }

  Flags* flags_ = nullptr;
  const char* heading_ = "";
  mediapipe::MetadataOptions options_;
  std::vector<std::string> label_arguments_;
  std::string folder_;
  bool json_ = false;
};

const Registration<MetadataCommand> kMetadata(
    {"metadata", "Add, show or extract the metadata that MediaPipe and the Task Library read",
     "textlite metadata model.tflite app.tflite --labels labels.txt --bert-vocab vocab.txt\n"
     "textlite metadata model.tflite app.tflite --labels labels.txt --regex \"[^\\w\\']+\" --vocab "
     "vocab.txt\n"
     "textlite metadata app.tflite --extract folder"});

}  // namespace
}  // namespace textlite::cli

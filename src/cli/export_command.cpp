#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/quantize_flags.h"
#include "device/base/error.h"
#include "tools/jobs/export.h"
#include "tools/mediapipe/support.h"

namespace textlite::cli {
namespace {

/// Optimum's flags that have no meaning here. Each says what to do instead.
void add_inapplicable_export_flags(Flags& flags) {
  const auto add = [&](const char* names, const char* advice) -> Flag& {
    return flags
        .add_parsed(
            names, [advice](const std::string&) { fail(ErrorCode::Usage, "{}", advice); }, advice)
        .hidden();
  };
  add("--trust-remote-code",
      "textlite never runs a checkpoint's code; leave the flag out, and the model exports if its "
      "architecture is a standard one")
      .kind = Flag::Kind::Switch;
  for (const char* name : {"--feature-size", "--nb-max-frames", "--audio-sequence-length",
                           "--point-batch-size", "--nb-points-per-image"}) {
    add(name, "that flag is for audio and segmentation models, which textlite does not export; leave it out");
  }
}

void print_export_table(const jobs::ExportResult& result) {
  print_line(fmt::format("Wrote {} ({})", printable(result.path), readable_size(result.bytes)));
  Table table;
  table.add({"model", fmt::format("{}, {}", result.architecture, name_of(result.task))});
  const std::string limit =
      result.input_shape[-1] < 0 ? fmt::format(", up to {} tokens", result.max_length) : "";
  table.add({"input", result.input_shape.to_string() + limit});
  table.add({"difference", fmt::format("at most {:.2g} from the float graph, in outputs up to {:.3g}",
                                       result.difference.largest, result.difference.largest_value)});
  add_findings(table, result.findings);
  table.add({"runs on", result.runs_on.summary});
  table.print("  ");
}

class ExportCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("OUTPUT", options_.output, "NAME.tflite for one file, or a folder for Optimum's layout")
        .required();
    flags.add("-m,--model", options_.model.name, "A name on the Hugging Face hub, or a folder")
        .value_name("MODEL")
        .required();
    flags
        .add_parsed(
            "--task",
            [this](const std::string& name) { options_.request.task = jobs::parse_export_task(name); },
            "The task to export; by default, what the checkpoint was trained for")
        .value_name("TASK");
    flags
        .add("--base", options_.request.base,
             "The model under a LoRA adapter; by default, the one that it names")
        .value_name("MODEL");
    flags.add("--labels", options_.labels_file, "Names for a classifier's outputs, one on each line")
        .value_name("FILE");
    flags.add("--revision", options_.model.revision, "A branch, tag or commit on the hub").value_name("NAME");
    flags
        .add("--cache-dir", options_.model.cache_dir,
             "Where downloads are kept; by default, Hugging Face's cache")
        .value_name("FOLDER");
    flags.add("--atol", options_.tolerance, "Fail if the outputs differ from the float graph's by more")
        .value_name("X");
    flags.add_choice("--target", options_.targets_mediapipe, mediapipe::kTargets,
                     "mediapipe packs its metadata even where its answers will differ, and measures them");
    flags.add_json(json_);
    flags.add_threads(options_.quantization.threads);
    declare_shapes(flags);
    add_quantize_flags(flags, options_.quantization);
    add_inapplicable_export_flags(flags);
  }

  void declare_shapes(Flags& flags) {
    exporter::ExportRequest& request = options_.request;
    const auto add = [&](const char* name, std::optional<int32_t>& target, const char* help) {
      flags.add(name, target, help).group("Input shapes");
    };
    add("--sequence-length", request.sequence_length, "Fix the number of tokens; by default it is free");
    add("--batch-size", request.batch_size, "Inputs in one run (1)");
    add("--num-choices", request.choice_count, "Choices in one run, for multiple choice (4)");
    add("--pad-token-id", request.pad_id, "The id that pads a text; by default, the tokenizer's");
    add("--width", request.width, "A picture's width; by default, the preprocessor's");
    add("--height", request.height, "A picture's height; by default, the preprocessor's");
    add("--num-channels", request.channels, "A picture's channels, which must be the model's");
  }

  void run(Reporter& reporter) override {
    const jobs::ExportResult result = jobs::export_model(options_, reporter);
    json_ ? print_line(to_json(result)) : print_export_table(result);
  }

  jobs::ExportOptions options_;
  bool json_ = false;
};

const Registration<ExportCommand> kExportCommand(
    {"export", "Turn a Hugging Face model into one checked .tflite file",
     "textlite export -m distilbert/distilbert-base-uncased-finetuned-sst-2-english --quantize int8-dynamic "
     "sst2.tflite\n"
     "textlite export -m sentence-transformers/all-MiniLM-L6-v2 minilm.tflite\n"
     "textlite export -m ./my-model --sequence-length 128 my-model-tflite/"});

}  // namespace
}  // namespace textlite::cli

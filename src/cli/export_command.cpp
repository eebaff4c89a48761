#include "cli/command_line.h"
#include "cli/output.h"
#include "cli/quantize_flags.h"
#include "device/base/error.h"
#include "tools/jobs/export.h"
#include "tools/mediapipe/support.h"

namespace textlite::cli {
namespace {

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
    flags.add("-m,--model MODEL", options_.model.name, "A name on the Hugging Face hub, or a folder")
        .required();
    flags.add_parsed(
        "--task TASK",
        [this](const std::string& name) { options_.request.task = jobs::parse_export_task(name); },
        "The task to export; by default, what the checkpoint was trained for");
    flags.add("--base MODEL", options_.request.base,
              "The model under a LoRA adapter; by default, the one that it names");
    flags.add("--labels FILE", options_.labels_file, "Names for a classifier's outputs, one on each line");
    flags.add("--revision NAME", options_.model.revision, "A branch, tag or commit on the hub");
    flags.add("--cache-dir FOLDER", options_.model.cache_dir,
              "Where downloads are kept; by default, Hugging Face's cache");
    flags.add("--atol X", options_.tolerance, "Fail if the outputs differ from the float graph's by more");
    add_target_flag(flags, options_.quantization.targets_mediapipe);
    flags.add_json(json_);
    flags.add_threads(options_.quantization.threads);

    exporter::ExportRequest& request = options_.request;
    flags.start_group("Embedders");
    flags.add_parsed(
        "--pooling MODE",
        [&request](const std::string& name) { request.pooling = jobs::parse_pooling(name); },
        "mean, cls or lasttoken; by default, as sentence-transformers would pool");
    flags.add("--dimensions N", request.dimensions, "Keep the first N values of each embedding");
    flags.add("--static", request.is_static,
              "Distil the embedder into a table of token vectors, in int8 unless --quantize says otherwise");
    flags.start_group("Input shapes");
    flags.add("--sequence-length", request.sequence_length,
              "Fix the number of tokens; by default it is free");
    flags.add("--batch-size", request.batch_size, "Inputs in one run (1)");
    flags.add("--num-choices", request.choice_count, "Choices in one run, for multiple choice (4)");
    flags.add("--pad-token-id", request.pad_id, "The id that pads a text; by default, the tokenizer's");
    flags.add("--width", request.width, "A picture's width; by default, the preprocessor's");
    flags.add("--height", request.height, "A picture's height; by default, the preprocessor's");
    flags.add("--num-channels", request.channels, "A picture's channels, which must be the model's");
    mode_flag_ = &add_quantize_flags(flags, options_.quantization);

    constexpr const char* kRunsNoCode =
        "textlite never runs a checkpoint's code; leave the flag out, and the model exports if its "
        "architecture is a standard one";
    flags.add_refused("--trust-remote-code", kRunsNoCode).kind = Flag::Kind::Switch;
    for (const char* name : {"--feature-size", "--nb-max-frames", "--audio-sequence-length",
                             "--point-batch-size", "--nb-points-per-image"}) {
      flags.add_refused(
          name,
          "that flag is for audio and segmentation models, which textlite does not export; leave it out");
    }
  }

  void run(Reporter& reporter) override {
    if (options_.request.is_static && !mode_flag_->was_given && !options_.quantization.max_bytes)
      options_.quantization.mode = quantize::Mode::Int8Dynamic;
    const jobs::ExportResult result = jobs::export_model(options_, reporter);
    json_ ? print_line(to_json(result)) : print_export_table(result);
  }

  jobs::ExportOptions options_;
  const Flag* mode_flag_ = nullptr;
};

const Registration<ExportCommand> kExportCommand(
    {"export", "Turn a Hugging Face model into one checked .tflite file",
     "textlite export -m distilbert/distilbert-base-uncased-finetuned-sst-2-english --quantize int8-dynamic "
     "sst2.tflite\n"
     "textlite export -m sentence-transformers/all-MiniLM-L6-v2 minilm.tflite\n"
     "textlite export -m ./my-model --sequence-length 128 my-model-tflite/"});

}  // namespace
}  // namespace textlite::cli

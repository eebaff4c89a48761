#include <fmt/core.h>

#include "cli/quantize_flags.h"
#include "tools/jobs/quantize_file.h"
#include "tools/mediapipe/support.h"

namespace textlite::cli {
namespace {

class QuantizeCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("IN", options_.input, "A float .tflite file, from any tool, or one of Android's text models")
        .required();
    flags.add("OUT", options_.output, "The file to write").required();
    add_target_flag(flags, options_.quantization.targets_mediapipe);
    flags.add_json(json_);
    flags.add_threads(options_.quantization.threads);
    mode_flag_ = &add_quantize_flags(flags, options_.quantization);
    flags.start_group("Android's annotator");
    flags.add("--bits", options_.bits, "Bits for each value of the embedding table, from 1 to 8");
    flags.add("--prune FRACTION", options_.prune,
              "The share of its rows to drop; --calibration-dataset helps to choose them");
  }

  void run(Reporter& reporter) override {
    options_.has_mode = mode_flag_->was_given;
    const jobs::QuantizedFile result = jobs::quantize_file(options_, reporter);
    if (json_) return print_line(to_json(result));
    Table table;
    table.add({"wrote", result.output});
    if (result.mode) table.add({"mode", std::string(name_of(*result.mode))});
    table.add(
        {"size", fmt::format("{}, from {}", readable_size(result.bytes), readable_size(result.input_bytes))});
    add_findings(table, result.findings);
    if (result.runs_on) table.add({"runs on", result.runs_on->summary});
    table.print();
  }

  jobs::QuantizeFileOptions options_;
  const Flag* mode_flag_ = nullptr;
};

const Registration<QuantizeCommand> kQuantizeCommand(
    {"quantize", "Make a float .tflite smaller, and say what that cost",
     "textlite quantize model.tflite small.tflite --quantize int8-dynamic\n"
     "textlite quantize model.tflite npu.tflite --quantize int8 --calibration-dataset train.csv\n"
     "textlite quantize model.tflite smallest.tflite --quantize auto --data train.csv --max-drop 1"});

}  // namespace
}  // namespace textlite::cli

#include <fmt/core.h>

#include "base/error.h"
#include "cli/android_commands.h"
#include "cli/quantize_flags.h"
#include "jobs/quantize_file.h"

namespace textlite::cli {
namespace {

class QuantizeCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("IN", input_, "A float .tflite file, from any tool, or one of Android's text models")
        .required();
    flags.add("OUT", output_, "The file to write").required();
    flags.add_json(json_);
    flags.add_threads(options_.threads);
    add_quantize_flags(flags, options_);
    add_android_quantize_flags(flags, android_options_);
    flags_ = &flags;
  }

  void run(Reporter& reporter) override {
    if (jobs::is_android_model(input_)) {
      android_options_.has_mode = flags_->given("--quantize");
      return print_android_quantization(
          output_, jobs::quantize_android_model(input_, output_, options_, android_options_, reporter),
          json_);
    }
    if (android_options_.bits || android_options_.prune) {
      fail(ErrorCode::Usage,
           "--bits and --prune are for Android's annotator; a .tflite file takes --quantize");
    }
    const jobs::QuantizedFile result = jobs::quantize_file(input_, output_, options_, reporter);
    if (json_) {
      JsonWriter json;
      json.begin_object().field("output", output_).field("quantize", name_of(options_.mode));
      json.field("bytes", result.bytes).field("input_bytes", result.input_bytes);
      add_findings(json, result.findings);
      return print_line(json.end_object().text());
    }
    Table table;
    table.add({"wrote", output_});
    table.add({"mode", std::string(name_of(options_.mode))});
    table.add(
        {"size", fmt::format("{}, from {}", readable_size(result.bytes), readable_size(result.input_bytes))});
    add_findings(table, result.findings);
    table.print();
  }

  std::string input_;
  std::string output_;
  jobs::QuantizationOptions options_;
  jobs::AndroidQuantizationOptions android_options_;
  const Flags* flags_ = nullptr;
  bool json_ = false;
};

const Registration<QuantizeCommand> kQuantizeCommand(
    {"quantize", "Make a float .tflite smaller, and say what that cost",
     "textlite quantize model.tflite small.tflite --quantize int8-dynamic\n"
     "textlite quantize model.tflite npu.tflite --quantize int8 --calibration-dataset train.csv\n"
     "textlite quantize model.tflite smallest.tflite --quantize auto --data train.csv --max-drop 1"});

}  // namespace
}  // namespace textlite::cli

#include <fmt/core.h>

#include "cli/quantize_flags.h"
#include "jobs/quantize_file.h"

namespace textlite::cli {
namespace {

class QuantizeCommand final : public Command {
  void declare(Flags& flags) override {
    flags.add("IN", input_, "A float .tflite file, from textlite or from any other tool").required();
    flags.add("OUT", output_, "The file to write").required();
    flags.add_json(json_);
    flags.add_threads(options_.threads);
    add_quantize_flags(flags, options_);
  }

  void run(Reporter& reporter) override {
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
  bool json_ = false;
};

const Registration<QuantizeCommand> kQuantizeCommand(
    {"quantize", "Make a float .tflite smaller, and say what that cost",
     "textlite quantize model.tflite small.tflite --quantize int8-dynamic\n"
     "textlite quantize model.tflite npu.tflite --quantize int8 --calibration-dataset train.csv\n"
     "textlite quantize model.tflite smallest.tflite --quantize auto --data train.csv --max-drop 1"});

}  // namespace
}  // namespace textlite::cli

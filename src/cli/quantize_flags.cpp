#include "cli/quantize_flags.h"

#include "cli/input_flags.h"

namespace textlite::cli {
const Flag& add_quantize_flags(Flags& flags, quantize::QuantizationOptions& options) {
  flags.start_group("Quantization");
  const Flag& mode = flags.add_parsed(
      "--quantize MODE", [&options](const std::string& text) { options.mode = quantize::parse_mode(text); },
      "fp16, int8-dynamic (the choice for a CPU), int4, int8, int8x16 or auto");
  flags.add_parsed(
      "--max-size SIZE", [&options](const std::string& text) { options.max_bytes = io::parse_size(text); },
      "Choose the most exact mode whose file is under this size, such as 20MB");
  flags.add("--calibration-dataset FILE", options.calibration_dataset,
            "Typical inputs: int8 and int8x16 need them, and int4 gains by them");
  flags.add("--num-calibration-samples", options.calibration_samples, "How many of them to use (200)");
  flags.add("--fallback-to-float", options.fallback_to_float,
            "With int8 and int8x16, keep sensitive operators in float");
  flags.add_choice("--inputs-type TYPE", options.inputs_type, quantize::kBoundaryTypes,
                   "With int8 and int8x16, the type of float inputs");
  flags.add_choice("--outputs-type TYPE", options.outputs_type, quantize::kBoundaryTypes,
                   "The same for outputs");
  flags.add("--data FILE", options.data, "Rows to measure the result on, and for auto to search on");
  flags.add("--max-drop POINTS", options.max_drop,
            "The points out of 100 that may be lost against float; 100 also accepts an unchecked file");
  flags.add("--trim-vocabulary FILE", options.trim_vocabulary, "Keep only the tokens that these texts need");
  for (const char* name : {"--calibration-dataset-config-name", "--calibration-split"}) {
    flags.add_refused(name,
                      "textlite does not download data sets; save the split as CSV or JSON Lines, and give "
                      "that file to --calibration-dataset");
  }
  add_column_flags(flags, options.columns);
  return mode;
}

void add_target_flag(Flags& flags, bool& targets_mediapipe) {
  static constexpr io::Choice<bool> kTargets[] = {{"mediapipe", true}};
  flags.add_choice("--target", targets_mediapipe, kTargets,
                   "mediapipe packs its metadata even where its answers will differ, and measures them");
}

void add_findings(Table& table, const std::vector<quantize::Finding>& findings) {
  for (const quantize::Finding& finding : findings) table.add({finding.label, finding.text});
}

}  // namespace textlite::cli

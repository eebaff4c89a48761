#include "cli/quantize_flags.h"

#include "cli/input_flags.h"
#include "device/base/error.h"

namespace textlite::cli {
namespace {

constexpr const char* kQuantizationGroup = "Quantization";

void add_boundary_flag(Flags& flags, const char* name, DType& target, const char* help) {
  flags.add_choice(name, target, quantize::kBoundaryTypes, help).value_name("TYPE").group(kQuantizationGroup);
}

/// Optimum's flags for picking a part of a data set on the hub.
void add_hub_data_flags(Flags& flags) {
  const auto refuse = [](const std::string& /*value*/) {
    fail(ErrorCode::Usage,
         "textlite does not download data sets; save the split as CSV or JSON Lines, and give that file to "
         "--calibration-dataset");
  };
  for (const char* name : {"--calibration-dataset-config-name", "--calibration-split"})
    flags.add_parsed(name, refuse, "").hidden();
}

}  // namespace

void add_quantize_flags(Flags& flags, quantize::QuantizationOptions& options) {
  flags
      .add_parsed(
          "--quantize", [&options](const std::string& text) { options.mode = quantize::parse_mode(text); },
          "fp16, int8-dynamic (the choice for a CPU), int4, int8, int8x16 or auto")
      .value_name("MODE")
      .group(kQuantizationGroup);
  const auto add = [&](const char* name, auto& target, const char* help) -> Flag& {
    return flags.add(name, target, help).group(kQuantizationGroup);
  };
  add("--calibration-dataset", options.calibration_dataset,
      "Typical inputs: int8 and int8x16 need them, and int4 gains by them")
      .value_name("FILE");
  add("--num-calibration-samples", options.calibration_samples, "How many of them to use (200)");
  add("--fallback-to-float", options.fallback_to_float,
      "With int8 and int8x16, keep sensitive operators in float");
  add_boundary_flag(flags, "--inputs-type", options.inputs_type,
                    "With int8 and int8x16, the type of float inputs");
  add_boundary_flag(flags, "--outputs-type", options.outputs_type, "The same for outputs");
  add("--data", options.data, "Rows to measure the result on, and for auto to search on").value_name("FILE");
  add("--max-drop", options.max_drop,
      "The points out of 100 that may be lost against float; 100 also accepts an unchecked file")
      .value_name("POINTS");
  add("--trim-vocabulary", options.trim_vocabulary, "Keep only the tokens that these texts need")
      .value_name("FILE");
  add_hub_data_flags(flags);
  add_column_flags(flags, options.columns);
}

void add_findings(Table& table, const std::vector<quantize::Finding>& findings) {
  for (const quantize::Finding& finding : findings) table.add({finding.label, finding.text});
}

}  // namespace textlite::cli

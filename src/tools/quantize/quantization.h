#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/base/reporter.h"
#include "device/graph/model_file.h"
#include "tools/io/json_writer.h"
#include "tools/io/option_checks.h"
#include "tools/io/reader.h"

namespace textlite::quantize {

enum class Mode { None, Fp16, Int8Dynamic, Int8, Int8x16, Int4, Auto };

/// As `--quantize` spells it; "float32" for None.
std::string_view name_of(Mode mode);

/// Throws ErrorCode::Usage, listing the modes.
Mode parse_mode(std::string_view name);

/// Whether activations are integers too, with ranges from calibration.
inline bool is_static(Mode mode) { return mode == Mode::Int8 || mode == Mode::Int8x16; }

inline bool uses_calibration(Mode mode) {
  return is_static(mode) || mode == Mode::Int4 || mode == Mode::Auto;
}

/// For `inputs_type` and `outputs_type`.
inline constexpr io::Choice<DType> kBoundaryTypes[] = {
    {"float32", DType::Float32}, {"int8", DType::Int8}, {"uint8", DType::UInt8}, {"int16", DType::Int16}};

/// The points of agreement with float that a model may lose, unless `--max-drop` allows more.
inline constexpr double kUsualDisagreement = 10;

/// A `max_drop` that accepts any result, and also a model that cannot be checked.
inline constexpr double kAnyLoss = 100;

/// The flags that `export` and `quantize` share.
struct QuantizationOptions {
  Mode mode = Mode::None;
  bool fallback_to_float = false;
  DType inputs_type = DType::Float32;
  DType outputs_type = DType::Float32;

  std::string calibration_dataset;
  int calibration_samples = 200;
  /// Rows to measure the result on, and for Mode::Auto to search on.
  std::string data;
  /// The points that may be lost. Without it, the agreement with float must be 90%.
  std::optional<double> max_drop;
  /// The corpus whose tokens are kept.
  std::string trim_vocabulary;
  io::ReadOptions columns;
  /// For the finished file. Without a `mode`, it chooses one.
  std::optional<int64_t> max_bytes;
  /// The file will get MediaPipe's metadata even where its answers differ.
  bool targets_mediapipe = false;

  /// 0 means the available cores.
  int threads = 0;

  /// Integer-only files are for accelerators, which need every shape to be known.
  bool fixes_shapes() const { return is_static(mode) && !fallback_to_float; }
  std::vector<std::string> data_files() const { return {calibration_dataset, data, trim_vocabulary}; }
};

/// Throws for flags that do not fit together and for data files that are missing. Call it before slow work.
void check_quantization_options(const QuantizationOptions& options);

/// Throws if a finished file is over its limit.
void check_file_size(size_t bytes, std::optional<int64_t> max_bytes);

/// Something that the step found, such as the agreement with float.
struct Finding {
  std::string key;    // its field in --json
  std::string json;   // that field's value
  std::string label;  // for people
  std::string text;
};

/// "3 GELU, 2 SOFTMAX"
Finding finding_of_counts(std::string key, std::string label, const std::map<std::string, int>& counts);

/// Adds a field for each to the open object.
void add_findings(io::JsonWriter& json, const std::vector<Finding>& findings);

struct Quantized {
  ModelFile model;
  /// The float model that takes the same token ids: the given one, unless the vocabulary was trimmed.
  ModelFile reference;
  std::vector<Finding> findings;
  Mode mode = Mode::None;
};

/// Trims, calibrates, searches and quantizes as the options ask; then measures the agreement with float, and
/// throws ErrorCode::CheckFailed if it is too low. `model` should already carry its tokenizer and task.
/// With nothing asked for, it comes back as it is.
Quantized apply_quantization(const ModelFile& model, const QuantizationOptions& options, Reporter& reporter);

}  // namespace textlite::quantize

#pragma once

#include <optional>

#include "tools/mediapipe/metadata_edit.h"
#include "tools/mediapipe/task_metadata.h"

/// Reads the files that `textlite metadata` packs, checks them against the model, and respells them as
/// MediaPipe needs: UTF-8 with no byte-order mark, and lines that end in LF.
namespace textlite::mediapipe {

/// Nothing if the options give neither a tokenizer nor an image's mean and deviation.
std::optional<Input> read_input_files(const MetadataOptions& options, const ModelFile& model,
                                      Reporter& reporter);

std::vector<LabelFile> read_label_files(const MetadataOptions& options, const ModelFile& model);

std::optional<CalibrationFile> read_calibration_file(const MetadataOptions& options, const ModelFile& model);

/// As it is, under the last part of its path.
NamedBytes read_file_to_pack(const std::string& path);

}  // namespace textlite::mediapipe

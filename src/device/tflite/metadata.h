#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/graph/model_file.h"

/// The model description that MediaPipe Tasks and the Task Library read.
namespace textlite::metadata {

inline constexpr std::string_view kEntryName = "TFLITE_METADATA";

/// The names by which a BERT model's inputs are found.
inline constexpr std::string_view kIdsName = "ids";
inline constexpr std::string_view kMaskName = "mask";
inline constexpr std::string_view kSegmentIdsName = "segment_ids";

// All enums here are numbered as in the file.
enum class FileRole : uint8_t {
  Unknown = 0,
  Descriptions = 1,
  AxisLabels = 2,
  ValueLabels = 3,
  ScoreCalibration = 4,
  Vocabulary = 5,
  SearchIndex = 6,
};
enum class ScoreTransform : uint8_t { Identity = 0, Log = 1, InverseLogistic = 2 };
enum class ColorSpace : uint8_t { Unknown = 0, Rgb = 1, Grayscale = 2 };
enum class ContentKind : uint8_t { None = 0, Feature = 1, Image = 2, BoundingBox = 3, Audio = 4 };
enum class UnitKind : uint8_t {
  None = 0,
  Normalization = 1,
  ScoreCalibration = 2,
  ScoreThreshold = 3,
  BertTokenizer = 4,
  SentencePieceTokenizer = 5,
  RegexTokenizer = 6,
};

/// Names one of ModelFile::packed_files.
struct FileReference {
  std::string name;
  std::string description;
  FileRole role = FileRole::Unknown;
  std::string locale;
  std::string version;
};

/// A step before or after the model. Each kind uses the fields that name it.
struct ProcessUnit {
  UnitKind kind = UnitKind::None;
  std::vector<float> mean;                              // Normalization
  std::vector<float> deviation;                         // Normalization
  ScoreTransform transform = ScoreTransform::Identity;  // ScoreCalibration
  float default_score = 0;                              // ScoreCalibration
  float threshold = 0;                                  // ScoreThreshold
  std::string delimiter_pattern;                        // RegexTokenizer
  std::vector<FileReference> sentencepiece_models;      // SentencePieceTokenizer
  std::vector<FileReference> vocabularies;              // every tokenizer
};

struct Content {
  ContentKind kind = ContentKind::None;
  ColorSpace color_space = ColorSpace::Unknown;         // Image
  std::optional<std::array<uint32_t, 2>> default_size;  // Image: width, height
  std::vector<uint32_t> box_order;                      // BoundingBox
  uint8_t box_type = 0;                                 // BoundingBox
  uint8_t coordinate_type = 0;                          // BoundingBox
  uint32_t sample_rate = 0;                             // Audio
  uint32_t channels = 0;                                // Audio
  std::optional<std::array<int32_t, 2>> axes;           // the first and last axis described
};

struct Stats {
  std::vector<float> maximums;
  std::vector<float> minimums;
};

struct TensorInfo {
  std::string name;
  std::string description;
  std::vector<std::string> dimension_names;
  std::optional<Content> content;
  std::vector<ProcessUnit> units;
  std::optional<Stats> stats;
  std::vector<FileReference> files;
};

struct TensorGroup {
  std::string name;
  std::vector<std::string> tensor_names;
};

/// `inputs` and `outputs` match the graph's by position. A file may give too few or too many.
struct GraphInfo {
  std::string name;
  std::string description;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<FileReference> files;
  std::vector<ProcessUnit> input_units;
  std::vector<ProcessUnit> output_units;
  std::vector<TensorGroup> input_groups;
  std::vector<TensorGroup> output_groups;
  std::vector<NamedBytes> custom;
};

struct ModelInfo {
  std::string name;
  std::string description;
  std::string version;
  std::string author;
  std::string license;
  std::string min_parser_version;
  /// Apps use only the first. As `read` returns it, there is always one.
  std::vector<GraphInfo> graphs;
  std::vector<FileReference> files;
};

/// The model's verified description, if it has one.
std::optional<ModelInfo> read(const ModelFile& model);

/// The first of its kind, or null.
const ProcessUnit* find_unit(const std::vector<ProcessUnit>& units, UnitKind kind);
const FileReference* find_file(const std::vector<FileReference>& files, FileRole role);

/// The position of the tensor with this name, or -1.
int find_tensor(const std::vector<TensorInfo>& tensors, std::string_view name);

/// The tokenizer of a three-input model, or the one on a single input; null if there is none.
const ProcessUnit* find_tokenizer(const GraphInfo& graph);

/// Throws if the model does not hold the file.
Bytes packed_file(const ModelFile& model, const FileReference& file);

/// A tokenizer unit's SentencePiece model or vocabulary. Throws if the model does not hold it.
Bytes tokenizer_file(const ModelFile& model, const ProcessUnit& tokenizer);

/// One label a line, as MediaPipe counts them: only a last empty line is dropped.
std::vector<std::string> parse_labels(std::string_view text);

/// The output's labels, from its first label file. Empty if there is none.
std::vector<std::string> labels_of(const ModelFile& model, const TensorInfo& output);

/// Maps each class's raw score through a sigmoid of its own.
struct ScoreCalibration {
  struct Sigmoid {
    float scale = 1;
    float slope = 1;
    float offset = 0;
    std::optional<float> min_score;
  };
  ScoreTransform transform = ScoreTransform::Identity;
  float default_score = 0;
  /// One for each class. A class without one always gets `default_score`.
  std::vector<std::optional<Sigmoid>> sigmoids;

  float apply(size_t class_index, float score) const;
};

/// Lines of `scale,slope,offset[,min_score]`. As in MediaPipe, a final newline starts one more class.
std::vector<std::optional<ScoreCalibration::Sigmoid>> parse_sigmoids(std::string_view text);

std::optional<ScoreCalibration> calibration_of(const ModelFile& model, const TensorInfo& output);

/// The score below which apps drop a class.
std::optional<float> threshold_of(const TensorInfo& output);

}  // namespace textlite::metadata

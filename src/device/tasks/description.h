#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/graph/model_file.h"
#include "device/tasks/manifest.h"
#include "device/tflite/metadata.h"

namespace textlite {

/// An input or output of the graph.
struct Port {
  /// Its name in the signature, or else the tensor's. Unique among the inputs, or among the outputs.
  std::string name;
  /// Its name in MediaPipe's metadata; may be empty.
  std::string role;
  /// Its `name` is the one in the graph.
  Tensor tensor;

  bool is_free(int axis) const { return tensor.signature && (*tensor.signature)[axis] < 0; }
};

/// An output that holds an answer, with what a classifier needs to read it.
struct Head {
  size_t output = 0;
  /// Where the file names none, the indexes of the classes.
  std::vector<std::string> labels;
  std::optional<metadata::ScoreCalibration> calibration;
  std::optional<float> threshold;
};

/// A classifier that tells whether one text entails another.
struct Inference {
  size_t entailment = 0;
  /// The input of the graph's softmax, or else its output.
  TensorId logits = kNoTensor;
  Quantization quantization;
};

/// What a file says about how to use it, whether textlite wrote it or another tool did.
struct Description {
  /// For another tool's file, what its metadata and its graph imply. Task::Unknown takes only tensors.
  Manifest manifest;
  bool has_own_manifest = false;
  std::optional<metadata::GraphInfo> app_metadata;
  /// Empty for a file without signatures.
  std::string signature;
  size_t graph = 0;
  /// In the graph's order.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// At least one, unless the task is unknown. For question answering: the start's, then the end's.
  std::vector<Head> heads;
  std::optional<Inference> inference;

  Task task() const { return manifest.task; }
  const std::vector<std::string>& labels() const { return manifest.labels; }
  /// Classification in which an input may have several labels, or none.
  bool is_multi_label() const;
  /// Classification with a single score: a regression or a cross-encoder.
  bool is_regression() const;
  bool takes_pictures() const;
  /// Whether an Example may have a `pair`.
  bool takes_pairs() const;
  /// Whether it may have `choices`.
  bool takes_choices() const;
};

inline constexpr std::string_view kNoChoices = "there are no choices; give at least one";
inline constexpr std::string_view kWhoTakesChoices =
    "this model cannot rank choices; use an embedder, a cross-encoder, a multiple-choice model, or an NLI "
    "model with a label named \"entailment\"";

/// An empty `signature` picks "serving_default", or else the first.
Description describe(const ModelFile& file, const std::string& signature = "");

/// The position of the first port that goes by one of the names, in the signature, the metadata or the graph.
std::optional<size_t> find_port(const std::vector<Port>& ports,
                                std::initializer_list<std::string_view> names);

}  // namespace textlite

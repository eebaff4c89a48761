#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/base/function_ref.h"
#include "device/tasks/description.h"
#include "tools/write/releases.h"

/// Whether a model runs on each runtime, judged from the file alone by that runtime's own rules.
namespace textlite::verdicts {

struct Verdict {
  bool runs = false;
  /// How it runs, or why it does not.
  std::string reason;
  /// What to type, or to do, for a better verdict. Empty where nothing is needed, or nothing helps.
  std::string cure;
  /// Why its answers are not the model's, although it runs.
  std::string difference;
  /// What else to know although it runs.
  std::vector<std::string> notes;
};

/// A file and what it says of itself. Parts of it may be damaged, since a runtime that ignores those still
/// runs it.
struct InspectedModel {
  /// `path` is what cures call the file.
  static InspectedModel of(ModelFile file, std::string_view path);
  /// Throws if not even the graphs can be read.
  static InspectedModel read(const Bytes& bytes, std::string_view path);

  std::string path;
  ModelFile file;
  bool has_buffers_behind = false;
  std::optional<metadata::ModelInfo> info;
  /// Why the zip or MediaPipe's metadata cannot be read, if so.
  std::string damage;
  /// Its task is unknown where the file cannot be described.
  Description description;
  bool is_own_export = false;

  const Graph& graph() const { return file.graphs[0]; }
  const Tensor& input(size_t position) const { return graph().tensors[graph().inputs[position]]; }
  const Tensor& output(size_t position) const { return graph().tensors[graph().outputs[position]]; }
  /// MediaPipe's description of the graph; an empty one if there is none.
  const metadata::GraphInfo& graph_info() const;

  /// Cures: `textlite metadata` with these flags, and `textlite export` of the model's checkpoint.
  std::string metadata_command(std::string_view flags) const;
  std::string export_command(std::string_view flags = "") const;
};

/// The first package of ai-edge-litert that has this release of TensorFlow Lite.
std::string_view first_package_with(Release release);

Verdict on_litert(const InspectedModel& model);
Verdict on_textlite(const InspectedModel& model);
/// In the npm package, which is textlite's runtime with 32-bit addresses. `native` is `on_textlite`'s.
Verdict on_web(const InspectedModel& model, uint64_t bytes, const Verdict& native);

/// It counts as running if the delegate takes any operator.
Verdict on_xnnpack(const InspectedModel& model);

/// How many of each operator XNNPACK leaves to LiteRT's builtin kernels.
std::map<std::string, int> undelegated_operators(const Graph& graph);

// For the files that give verdicts.

/// Ends the `judge` that is under way with a "no".
[[noreturn]] void refuse(std::string reason, std::string cure = "");

/// What `checks` returns; or a "no" if it refuses or throws an Error.
Verdict judge(FunctionRef<Verdict()> checks);

/// What a LiteRT interpreter demands, given the custom operators that were added to it.
void check_interpreter(const InspectedModel& model, std::span<const std::string_view> added_operators);

/// The custom operators that MediaPipe adds.
inline constexpr std::string_view kMediaPipeOperators[] = {"Convolution2DTransposeBias",
                                                           "FusedBatchNormV3",
                                                           "KmeansEmbeddingLookup",
                                                           "Landmarks2TransformMatrix",
                                                           "MaxPoolingWithArgmax2D",
                                                           "MaxUnpooling2D",
                                                           "NGramHash",
                                                           "RaggedTensorToTensor",
                                                           "TFSentencepieceTokenizeOp",
                                                           "TransformLandmarks",
                                                           "TransformTensorBilinear"};

}  // namespace textlite::verdicts

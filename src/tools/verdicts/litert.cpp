#include <algorithm>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/graph/shape_rules.h"
#include "tools/verdicts/verdicts.h"
#include "tools/write/releases.h"

namespace textlite::verdicts {
namespace {

constexpr std::string_view kStockCustomOperators[] = {
    "AudioSpectrogram", "Mfcc", "NumericVerify", "TFLite_Detection_PostProcess", "aeq.hadamard_rotation"};

constexpr std::string_view kMediaPipeOperators[] = {"Convolution2DTransposeBias",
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

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

Refusal refuse_custom_operator(const std::string& name) {
  const std::string reason = fmt::format("it lacks the custom operator {}", name);
  if (is_among(mediapipe_operators(), name)) {
    return refuse(reason, "MediaPipe and textlite have that operator");
  }
  return refuse(reason,
                name.starts_with("Flex")
                    ? "link TensorFlow's Flex delegate, or convert the model with builtin operators only"
                    : "register that operator's kernel in the app");
}

Refusal check_is_registered(const Operator& op, const InspectedModel& model,
                            std::span<const std::string_view> added_operators) {
  if (op.code == OpCode::Custom) {
    const bool found =
        is_among(kStockCustomOperators, op.custom_name) || is_among(added_operators, op.custom_name);
    return found ? std::nullopt : refuse_custom_operator(op.custom_name);
  }
  if (first_release(op.code, op.version)) return std::nullopt;
  // Writing a model works out the versions of known operators anew.
  return refuse(
      fmt::format("no release that textlite knows of has {} version {}", operator_name(op), op.version),
      is_known(op.code) ? model.metadata_command("") : "");
}

/// LiteRT makes the same checks when it allocates the tensors at their stored shapes.
void check_stored_shapes(const Graph& graph) {
  std::vector<TensorView> views(graph.tensors.size());
  std::ranges::transform(graph.tensors, views.begin(), view_of);
  std::vector<bool> has_shape(views.size(), true);
  for (const Operator& op : graph.operators) {
    std::vector<const TensorView*> inputs;
    bool known = true;
    for (const TensorId id : op.inputs) {
      inputs.push_back(id == kNoTensor ? nullptr : &views[id]);
      known = known && (id == kNoTensor || has_shape[id]);
    }
    std::vector<Shape> shapes(op.outputs.size());
    in_context(operator_name(op), [&] {
      check_operand_counts(op);
      known = known && infer_shapes(op, inputs, shapes);
    });
    for (size_t index = 0; index < shapes.size(); ++index) {
      has_shape[op.outputs[index]] = known;
      views[op.outputs[index]].shape = shapes[index];
    }
  }
}

Refusal check_shapes_fit(const Graph& graph) {
  try {
    check_stored_shapes(graph);
  } catch (const Error& error) {
    // What textlite merely does not support says nothing about LiteRT.
    if (error.code() != ErrorCode::Unsupported && error.code() != ErrorCode::TooLarge) {
      return refuse(fmt::format("the graph does not fit together: {}", error.what()),
                    "convert the model again");
    }
  }
  return std::nullopt;
}

/// Where LiteRT gives wrong values with no error.
void add_known_faults(const Operator& op, const Graph& graph, Verdict& verdict) {
  if (op.input(1) == kNoTensor || op.outputs.empty()) return;
  const Tensor& weights = graph.tensors[op.inputs[1]];
  const auto note = [&](const char* text) {
    if (std::ranges::find(verdict.notes, text) == verdict.notes.end()) verdict.notes.emplace_back(text);
  };
  if (op.code == OpCode::EmbeddingLookup && weights.type == DType::Float16 &&
      graph.tensors[op.outputs[0]].type == DType::Float32) {
    verdict.difference = "EMBEDDING_LOOKUP from a float16 table gives wrong values, with no error";
  }
  if (op.code != OpCode::FullyConnected || weights.quantization.block_size == 0) return;
  if (first_release(op.code, op.version) < Release{{2, 21, 0}}) {
    note(
        "an older release loads its weights in blocks and gives wrong answers; `textlite metadata IN OUT` "
        "writes a copy that those refuse");
  }
  if (op.options.activation != Activation::None) {
    note("without XNNPACK, a layer with weights in blocks drops its fused activation");
  }
}

}  // namespace

// LiteRT's own numbering began anew, after TensorFlow Lite 2.17.
std::string_view first_package_with(Release release) {
  constexpr std::string_view kFromRelease18[] = {"1.0", "1.2", "1.4", "2.1", "2.2", "2.3"};
  const int index = release.numbers[0] < 2 ? 0 : release.numbers[1] - 18;
  return kFromRelease18[std::clamp<int>(index, 0, std::size(kFromRelease18) - 1)];
}

std::span<const std::string_view> mediapipe_operators() { return kMediaPipeOperators; }

Refusal check_interpreter(const InspectedModel& model, std::span<const std::string_view> added_operators) {
  for (const Graph& graph : model.file.graphs) {
    for (const Operator& op : graph.operators) {
      if (Refusal refusal = check_is_registered(op, model, added_operators)) return refusal;
    }
  }
  return check_shapes_fit(model.graph());
}

Verdict on_litert(const InspectedModel& model) {
  if (Refusal refusal = check_interpreter(model, {})) return *refusal;
  const RuntimeNeed need = oldest_runtime(model.file);
  Verdict verdict{.runs = true,
                  .reason = fmt::format("from TensorFlow Lite {} (ai-edge-litert {})",
                                        need.release.to_string(), first_package_with(need.release))};
  if (!need.cause.empty()) verdict.reason += fmt::format(", for {}", need.cause);
  for (const Operator& op : model.graph().operators) add_known_faults(op, model.graph(), verdict);
  return verdict;
}

}  // namespace textlite::verdicts

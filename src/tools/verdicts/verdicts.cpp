#include "tools/verdicts/verdicts.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/graph/op_table.h"
#include "device/graph/shape_rules.h"
#include "device/tasks/session.h"
#include "device/tflite/reader.h"
#include "device/tflite/stored_zip.h"

namespace textlite::verdicts {
namespace {

constexpr std::string_view kStockCustomOperators[] = {
    "AudioSpectrogram", "Mfcc", "NumericVerify", "TFLite_Detection_PostProcess", "aeq.hadamard_rotation"};

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void check_is_registered(const Operator& op, const InspectedModel& model,
                         std::span<const std::string_view> added_operators) {
  if (op.code == OpCode::Custom) {
    const std::string& name = op.custom_name;
    if (is_among(kStockCustomOperators, name) || is_among(added_operators, name)) return;
    refuse("it lacks the custom operator " + name,
           is_among(kMediaPipeOperators, name) ? "MediaPipe and textlite have that operator"
           : name.starts_with("Flex")
               ? "link TensorFlow's Flex delegate, or convert the model with builtin operators only"
               : "register that operator's kernel in the app");
  }
  if (first_release(op.code, op.version)) return;
  // Writing a model works out the versions of known operators anew.
  refuse(fmt::format("no release that textlite knows of has {} version {}", operator_name(op), op.version),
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

/// Paths and checkpoint names stay one word when a cure is pasted into a shell.
std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

Description describe_despite_damage(ModelFile model) {
  try {
    return describe(model);
  } catch (const Error&) {
    model.metadata.clear();
  }
  try {
    return describe(model);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void refuse(std::string reason, std::string cure) {
  throw Verdict{.reason = std::move(reason), .cure = std::move(cure)};
}

Verdict judge(FunctionRef<Verdict()> checks) {
  try {
    return checks();
  } catch (const Verdict& refusal) {
    return refusal;
  } catch (const Error& error) {
    return {.reason = error.what()};
  }
}

InspectedModel InspectedModel::of(ModelFile file, std::string_view path) {
  InspectedModel model{.path = shell_word(path), .file = std::move(file)};
  model.description = describe_despite_damage(model.file);
  model.is_own_export = !model.description.manifest.architecture.empty();
  try {
    model.info = metadata::read(model.file);
  } catch (const Error& error) {
    model.damage = error.what();
  }
  return model;
}

InspectedModel InspectedModel::read(const Bytes& bytes, std::string_view path) {
  BareModel bare = read_tflite_without_zip(bytes);
  std::string zip_damage;
  try {
    bare.model.packed_files = read_stored_zip(bytes);
  } catch (const Error& error) {
    zip_damage = error.what();
  }
  InspectedModel model = of(std::move(bare.model), path);
  model.has_buffers_behind = bare.has_buffers_behind;
  if (!zip_damage.empty()) model.damage = zip_damage;
  return model;
}

const metadata::GraphInfo& InspectedModel::graph_info() const {
  static const metadata::GraphInfo kUndescribed;
  return info ? info->graphs[0] : kUndescribed;
}

std::string InspectedModel::metadata_command(std::string_view flags) const {
  return fmt::format("textlite metadata {0} {0}{1}{2}", path, flags.empty() ? "" : " ", flags);
}

std::string InspectedModel::export_command(std::string_view flags) const {
  const Manifest& manifest = description.manifest;
  // Any checkpoint may have been exported for its features.
  return fmt::format("textlite export -m {}{}{}{} NEW.tflite",
                     manifest.source.empty() ? "CHECKPOINT" : shell_word(manifest.source),
                     manifest.task == Task::FeatureExtraction ? " --task feature-extraction" : "",
                     flags.empty() ? "" : " ", flags);
}

// LiteRT's own numbering began anew, after TensorFlow Lite 2.17.
std::string_view first_package_with(Release release) {
  constexpr std::string_view kFromRelease18[] = {"1.0", "1.2", "1.4", "2.1", "2.2", "2.3"};
  const int index = release.numbers[0] < 2 ? 0 : release.numbers[1] - 18;
  return kFromRelease18[std::clamp<int>(index, 0, std::size(kFromRelease18) - 1)];
}

void check_interpreter(const InspectedModel& model, std::span<const std::string_view> added_operators) {
  for (const Graph& graph : model.file.graphs) {
    for (const Operator& op : graph.operators) check_is_registered(op, model, added_operators);
  }
  try {
    check_stored_shapes(model.graph());
  } catch (const Error& error) {
    // What textlite merely does not support says nothing about LiteRT.
    if (error.code() == ErrorCode::Unsupported || error.code() == ErrorCode::TooLarge) return;
    refuse(fmt::format("the graph does not fit together: {}", error.what()), "convert the model again");
  }
}

Verdict on_litert(const InspectedModel& model) {
  return judge([&] {
    check_interpreter(model, {});
    const RuntimeNeed need = oldest_runtime(model.file);
    Verdict verdict{.runs = true,
                    .reason = fmt::format("from TensorFlow Lite {} (ai-edge-litert {})",
                                          need.release.to_string(), first_package_with(need.release))};
    if (!need.cause.empty()) verdict.reason += fmt::format(", for {}", need.cause);
    for (const Operator& op : model.graph().operators) add_known_faults(op, model.graph(), verdict);
    return verdict;
  });
}

Verdict on_textlite(const InspectedModel& model) {
  if (!model.damage.empty()) return {.reason = model.damage};
  return judge([&]() -> Verdict {
    const Model loaded(model.file);
    const std::string& why_only_tensors = loaded.preprocessor().why_only_tensors();
    if (!why_only_tensors.empty()) {
      return {.runs = true,
              .reason = fmt::format("on tensors: textlite run {} --tensors FILE", model.path),
              .notes = {why_only_tensors}};
    }
    const char* input = model.description.takes_pictures() ? "--image FILE" : "TEXT";
    return {.runs = true, .reason = fmt::format("textlite run {} {}", model.path, input)};
  });
}

Verdict on_web(const InspectedModel& model, uint64_t bytes, const Verdict& native) {
  constexpr uint64_t kLargestWebFile = INT32_MAX;
  constexpr uint64_t kWorthQuantizing = 10'000'000;
  if (!native.runs) return native;
  Verdict verdict{.runs = bytes <= kLargestWebFile, .notes = native.notes};
  verdict.reason = verdict.runs ? "in browsers and Node, with the npm package textlite"
                                : "WebAssembly cannot hold a file of 2 GiB or more";
  const auto has_float_weights = [&](const Operator& op) {
    return op.code == OpCode::FullyConnected && op.input(1) != kNoTensor &&
           model.graph().tensors[op.inputs[1]].type == DType::Float32;
  };
  if (bytes > kWorthQuantizing && std::ranges::any_of(model.graph().operators, has_float_weights)) {
    verdict.notes.push_back(fmt::format("each visitor downloads {} MB of float weights", bytes / 1'000'000));
    verdict.cure = fmt::format("textlite quantize {} NEW.tflite --quantize int8-dynamic", model.path);
  }
  return verdict;
}

}  // namespace textlite::verdicts

#include "device/tasks/description.h"

#include <algorithm>
#include <unordered_set>

#include "device/base/error.h"
#include "device/base/utf8.h"

namespace textlite {
namespace {

constexpr int64_t kMaxUnnamedClasses = 1 << 20;

const Signature* choose_signature(const ModelFile& file, const std::string& key) {
  std::string keys;
  for (const Signature& signature : file.signatures) {
    if (signature.key == (key.empty() ? "serving_default" : key)) return &signature;
    keys += (keys.empty() ? "" : ", ") + signature.key;
  }
  if (!key.empty()) {
    fail(ErrorCode::BadInput, "the model has no signature '{}'; it has {}", key,
         keys.empty() ? "none" : keys);
  }
  return file.signatures.empty() ? nullptr : &file.signatures.front();
}

std::vector<Port> list_ports(const Graph& graph, const std::vector<TensorId>& ids,
                             std::span<const NamedTensor> names,
                             std::span<const metadata::TensorInfo> infos) {
  std::vector<Port> ports;
  std::unordered_set<std::string> taken;
  for (const TensorId id : ids) {
    const size_t position = ports.size();
    Port& port = ports.emplace_back();
    port.tensor = graph.tensors.at(id);
    const auto named =
        std::find_if(names.begin(), names.end(), [&](const auto& name) { return name.tensor == id; });
    port.name = named != names.end() ? named->name : port.tensor.name;
    while (port.name.empty() || !taken.insert(port.name).second) port.name += fmt::format("#{}", position);
    if (position < infos.size()) port.role = infos[position].name;
  }
  return ports;
}

bool describes_picture(const Description& model) {
  if (model.inputs.size() != 1) return false;
  const Tensor& input = model.inputs[0].tensor;
  if (input.shape.rank() != 4 || (input.shape[3] != 1 && input.shape[3] != 3)) return false;
  const bool is_described = model.app_metadata && !model.app_metadata->inputs.empty() &&
                            find_unit(model.app_metadata->inputs[0].units, metadata::UnitKind::Normalization);
  return input.type == DType::UInt8 || is_described;
}

bool describes_text(const Description& model) {
  const auto is_string = [](const Port& port) { return port.tensor.type == DType::String; };
  return !model.inputs.empty() && (std::all_of(model.inputs.begin(), model.inputs.end(), is_string) ||
                                   (model.app_metadata && find_tokenizer(*model.app_metadata)));
}

ImageSteps implied_image_steps(const Description& model) {
  const Tensor& input = model.inputs[0].tensor;
  if (input.type == DType::UInt8) {
    // Apps store the pixels as they are; these steps undo the quantization that follows them.
    const float scale = input.quantization.scale();
    return {.scale = scale, .mean = {scale * input.quantization.zero_point()}};
  }
  const auto* unit = find_unit(model.app_metadata->inputs[0].units, metadata::UnitKind::Normalization);
  return {.scale = 1, .mean = unit->mean, .deviation = unit->deviation};
}

/// The softmax or sigmoid that an output comes from, but for changes of type and shape; or null.
const Operator* final_activation(const Graph& graph, size_t output = 0) {
  TensorId wanted = graph.outputs[output];
  for (auto op = graph.operators.rbegin(); op != graph.operators.rend(); ++op) {
    if (op->outputs.empty() || op->outputs[0] != wanted) continue;
    if (op->code != OpCode::Quantize && op->code != OpCode::Dequantize && op->code != OpCode::Reshape) {
      return op->code == OpCode::Softmax || op->code == OpCode::Logistic ? &*op : nullptr;
    }
    wanted = op->input(0);
  }
  return nullptr;
}

std::optional<Inference> find_inference(const Graph& graph, const Description& model) {
  const std::vector<std::string>& labels = model.labels();
  const auto entailment = std::ranges::find_if(
      labels, [](const std::string& label) { return utf8::fold_case(label).starts_with("entail"); });
  if (model.task() != Task::TextClassification || !model.takes_pairs() || labels.size() < 2 ||
      entailment == labels.end()) {
    return std::nullopt;
  }
  const size_t output = model.heads[0].output;
  const Operator* activation = final_activation(graph, output);
  const TensorId logits = activation != nullptr ? activation->input(0) : graph.outputs[output];
  if (logits == kNoTensor) return std::nullopt;
  return Inference{static_cast<size_t>(entailment - labels.begin()), logits,
                   graph.tensors[logits].quantization};
}

bool looks_like_classifier(const ModelFile& file, const Description& model) {
  if (model.app_metadata && !model.app_metadata->outputs.empty() &&
      find_file(model.app_metadata->outputs[0].files, metadata::FileRole::AxisLabels)) {
    return true;
  }
  const Port& output = model.outputs[0];
  const std::string names = utf8::fold_case(output.name + ' ' + output.role);
  for (const char* word : {"prob", "score", "logit"}) {
    if (names.find(word) != std::string::npos) return true;
  }
  return output.tensor.type == DType::Bool || final_activation(file.graphs[model.graph]) != nullptr;
}

Manifest implied_manifest(const ModelFile& file, const Description& model) {
  Manifest manifest;
  manifest.score_function = ScoreFunction::Identity;  // as in apps, which show what the graph gives
  if (model.outputs.empty()) return manifest;
  if (describes_picture(model)) {
    manifest.task = looks_like_classifier(file, model) ? Task::ImageClassification : Task::FeatureExtraction;
    manifest.image = implied_image_steps(model);
  } else if (describes_text(model)) {
    manifest.task = find_port(model.outputs, {"start_logits"}) ? Task::QuestionAnswering
                    : looks_like_classifier(file, model)       ? Task::TextClassification
                                                               : Task::FeatureExtraction;
  }
  return manifest;
}

std::vector<std::string> numbered_classes(const Shape& shape) {
  const int64_t count = shape.count(shape.rank() > 1 ? 1 : 0, shape.rank());
  if (count > kMaxUnnamedClasses)
    fail(ErrorCode::TooLarge, "the model has {} classes and no labels for them", count);
  std::vector<std::string> labels;
  labels.reserve(count);
  for (int64_t index = 0; index < count; ++index) labels.push_back(std::to_string(index));
  return labels;
}

Head classifier_head(const ModelFile& file, const Description& model, size_t output) {
  Head head{.output = output, .labels = model.manifest.labels};
  if (model.app_metadata && output < model.app_metadata->outputs.size()) {
    const metadata::TensorInfo& info = model.app_metadata->outputs[output];
    if (head.labels.empty()) head.labels = labels_of(file, info);
    head.calibration = calibration_of(file, info);
    head.threshold = threshold_of(info);
  }
  if (head.labels.empty()) head.labels = numbered_classes(model.outputs[output].tensor.shape);
  return head;
}

bool classifies(const Description& model) {
  return model.task() == Task::TextClassification || model.task() == Task::ImageClassification;
}

std::vector<Head> find_heads(const ModelFile& file, const Description& model) {
  if (model.task() == Task::Unknown) return {};
  if (model.outputs.empty()) fail(ErrorCode::Damaged, "the model's graph has no output");
  const auto named = [&](std::initializer_list<std::string_view> names) {
    return find_port(model.outputs, names);
  };

  if (model.task() == Task::QuestionAnswering) {
    const auto start = named({"start_logits"});
    const auto end = named({"end_logits"});
    if (!start || !end)
      fail(ErrorCode::Damaged, "a model that answers needs the outputs start_logits and end_logits");
    return {{.output = *start}, {.output = *end}};
  }
  if (!classifies(model)) {
    // The Universal Sentence Encoder has an output for queries too, which apps do not use.
    return {{.output = named({"embedding", "response_encoding"}).value_or(0)}};
  }
  std::vector<Head> heads;
  for (size_t output = 0; output < (model.has_own_manifest ? 1 : model.outputs.size()); ++output) {
    if (model.outputs[output].tensor.type != DType::String)
      heads.push_back(classifier_head(file, model, output));
  }
  if (heads.empty()) fail(ErrorCode::Unsupported, "the classifier gives only strings, and no scores");
  return heads;
}

}  // namespace

bool Description::is_multi_label() const {
  return classifies(*this) && manifest.score_function == ScoreFunction::Sigmoid && labels().size() > 1;
}

bool Description::is_regression() const { return classifies(*this) && labels().size() == 1; }

bool Description::takes_pictures() const {
  return task() == Task::ImageClassification ||
         (task() == Task::FeatureExtraction && inputs.size() == 1 && inputs[0].tensor.shape.rank() == 4);
}

bool Description::takes_pairs() const {
  if (takes_pictures()) return false;
  return task() == Task::FeatureExtraction || task() == Task::QuestionAnswering ||
         (task() == Task::TextClassification && !manifest.tokenizer.empty());
}

bool Description::takes_choices() const {
  return task() == Task::MultipleChoice || inference ||
         (takes_pairs() && (task() == Task::FeatureExtraction || is_regression()));
}

std::optional<size_t> find_port(const std::vector<Port>& ports,
                                std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (size_t index = 0; index < ports.size(); ++index) {
      const Port& port = ports[index];
      if (port.name == name || port.role == name || port.tensor.name == name) return index;
    }
  }
  return std::nullopt;
}

Description describe(const ModelFile& file, const std::string& signature) {
  Description model;
  const Signature* chosen = choose_signature(file, signature);
  const Signature none;
  const Signature& names = chosen != nullptr ? *chosen : none;
  model.signature = names.key;
  model.graph = names.graph;
  if (model.graph >= file.graphs.size()) fail(ErrorCode::Damaged, "the model has no graph to run");

  if (auto info = metadata::read(file); info && model.graph == 0)
    model.app_metadata = std::move(info->graphs[0]);
  const metadata::GraphInfo undescribed;
  const metadata::GraphInfo& info = model.app_metadata ? *model.app_metadata : undescribed;
  const Graph& graph = file.graphs[model.graph];
  model.inputs = list_ports(graph, graph.inputs, names.inputs, info.inputs);
  model.outputs = list_ports(graph, graph.outputs, names.outputs, info.outputs);

  std::optional<Manifest> own = read_manifest(file);
  model.has_own_manifest = own.has_value();
  model.manifest = own ? std::move(*own) : implied_manifest(file, model);
  model.heads = find_heads(file, model);
  if (classifies(model)) model.manifest.labels = model.heads[0].labels;
  model.inference = find_inference(graph, model);
  return model;
}

}  // namespace textlite

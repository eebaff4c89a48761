#include "tools/tune/tape.h"

#include <algorithm>

#include "device/base/error.h"
#include "device/runtime/fusion/passes.h"
#include "device/runtime/layers/make_kernel.h"
#include "tools/tune/rules.h"

namespace textlite::tune {
namespace {

constexpr size_t kDropoutPlaces = 1 << 14;

/// RoPE's angles are no weights, even where a checkpoint stores them.
bool stops_gradient(const Tensor& result) {
  return result.type != DType::Float32 || result.name.starts_with("rotation/");
}

/// A lone number is a part of the formula, such as a scale, unless it is a layer's bias. A depthwise
/// convolution's bias only stands in for none.
bool learns(const Tensor& tensor, const Node& reader, size_t operand) {
  if (!is_float_constant(tensor) || (reader.is_plain(OpCode::DepthwiseConv2d) && operand == 2)) return false;
  return tensor.shape.count() > 1 || reader.kind == NodeKind::Linear;
}

}  // namespace

uint64_t mixed(uint64_t seed, uint64_t index) {
  uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

Tape::Tape(Graph graph, ThreadPool& threads, Precision precision)
    : graph_(std::move(graph)),
      threads_(threads),
      multiplier_(threads, precision),
      scratch_(threads.threads()) {
  FusionEditor editor(graph_);
  editor.refresh();
  editor.propagate_shapes();
  fuse_layer_norms(editor);
  fuse_attention(editor);
  fuse_gelu(editor);
  fuse_residuals(editor);

  values_.resize(graph_.tensors.size());
  for (TensorId id = 0; id < std::ssize(values_); ++id) {
    values_[id].owner = id;
    values_[id].shapes = {graph_.tensors[id].shape};
    values_[id].data = graph_.tensors[id].data.data();
  }
  for (const TensorId input : graph_.inputs) values_[input].starts = {0};
  find_parameters(editor.nodes);
  for (Node& node : editor.nodes) add_step(std::move(node));
  slots_.resize(values_.size());
  frame_.emplace(graph_, slots_, 1, one_thread_);
}

void Tape::find_parameters(const std::vector<Node>& nodes) {
  enum class Use { None, LookedUp, Whole };
  std::vector<Use> uses(values_.size());
  for (const Node& node : nodes) {
    if (stops_gradient(graph_.tensors[node.outputs[0]])) continue;
    for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
      const TensorId id = node.inputs[operand];
      if (id == kNoTensor || !learns(graph_.tensors[id], node, operand)) continue;
      const bool looks_up = node.is_plain(OpCode::EmbeddingLookup) && graph_.tensors[id].shape.rank() == 2;
      uses[id] = std::max(uses[id], looks_up ? Use::LookedUp : Use::Whole);
    }
  }
  for (TensorId id = 0; id < std::ssize(uses); ++id) {
    if (uses[id] != Use::None) parameters_.emplace_back(id, graph_.tensors[id], uses[id] == Use::LookedUp);
  }
  for (Parameter& parameter : parameters_) {
    Value& value = values_[parameter.tensor];
    value.parameter = &parameter;
    value.needs_gradient = true;
    value.data = reinterpret_cast<const uint8_t*>(parameter.values.data());
    graph_.tensors[parameter.tensor].data = {};  // or a kernel might keep a copy
  }
}

void Tape::add_step(Node node) {
  TapeStep& step = steps_.emplace_back(TapeStep{.node = std::move(node)});
  const Node& own = step.node;
  Value& output = values_[step.output()];
  output.starts = {0};
  output.needs_gradient = !stops_gradient(graph_.tensors[step.output()]) &&
                          std::ranges::any_of(own.inputs, [&](TensorId id) { return needs_gradient(id); });
  if (own.is_alias() && !is_shared(own.inputs[0])) output.owner = values_[own.inputs[0]].owner;
  if (output.needs_gradient && output.owner == step.output()) step.rule = find_rule(*this, own);
  if (own.outputs.size() != 1 ||
      (output.needs_gradient && output.owner == step.output() && !step.rule.backward)) {
    fail(ErrorCode::Unsupported, "textlite cannot tune through {} at '{}'; give --frozen, or another encoder",
         own.name(), graph_.tensors[step.output()].name);
  }
  WeightCache no_weights;
  if (step.rule.forward == nullptr) step.kernel = make_kernel(graph_, own, no_weights);
}

void Tape::set_dropout(float share) {
  dropout_factors_.clear();
  if (share == 0) return;
  int32_t widest = 0;
  for (const TapeStep& step : steps_) {
    if (step.node.kind == NodeKind::Linear) widest = std::max(widest, shape(step.node.weights(0), 0)[0]);
  }
  for (size_t index = 0; index < kDropoutPlaces + widest; ++index)
    dropout_factors_.push_back(
        static_cast<float>(mixed(0, index) >> 40) * 0x1p-24F < share ? 0 : 1 / (1 - share));
}

const float* Tape::dropout_factors(const TapeStep& step, int64_t row) const {
  if (!dropout_seed_ || dropout_factors_.empty()) return nullptr;
  return &dropout_factors_[mixed(mixed(*dropout_seed_, step.output()), row) % kDropoutPlaces];
}

TensorView Tape::view(TensorId id, int text) const {
  const Value& value = values_[id];
  const DType type = graph_.tensors[id].type;
  if (is_shared(id)) return {type, value.shapes[0], value.data, byte_size(type, value.shapes[0].count())};
  return {type, value.shapes[text], value.data + value.starts[text],
          value.starts[text + 1] - value.starts[text]};
}

void Tape::append(TensorId id, int text, const TensorView& view) {
  Value& value = values_[id];
  value.shapes.resize(text);
  value.shapes.push_back(view.shape);
  value.starts.resize(text + 1);
  const size_t start = value.starts.back();
  value.starts.push_back(start + view.bytes);
  if (value.owner != id) {
    value.data = values_[value.owner].data;
    return;
  }
  auto* const data = value.storage.reserve<uint8_t>(start + view.bytes, start);
  std::ranges::copy(view.as<uint8_t>(), data + start);
  value.data = data;
}

float* Tape::allocate_output(const TapeStep& step, TensorId model, int32_t width) {
  Value& value = values_[step.output()];
  value.shapes = values_[model].shapes;
  value.starts = {0};
  for (Shape& shape : value.shapes) {
    shape[-1] = width;
    value.starts.push_back(value.starts.back() + shape.count() * sizeof(float));
  }
  value.data = value.storage.reserve<uint8_t>(value.starts.back());
  return value.storage.floats();
}

const TensorView& Tape::run_kernel(const TapeStep& step, FunctionRef<TensorView(TensorId)> input) {
  Frame& frame = frame_.value();
  for (const TensorId id : step.node.inputs) {
    if (id != kNoTensor) frame.value(id) = input(id);
  }
  frame.run(step.node, step.kernel);
  return frame.value(step.output());
}

void Tape::forward(std::span<const TextInputs* const> texts, std::optional<uint64_t> dropout_seed) {
  texts_ = static_cast<int>(texts.size());
  dropout_seed_ = dropout_seed;
  for (size_t input = 0; input < graph_.inputs.size(); ++input) {
    for (int text = 0; text < texts_; ++text)
      append(graph_.inputs[input], text, texts[text]->at(input).view());
  }
  for (TapeStep& step : steps_) {
    if (step.rule.forward != nullptr) {
      step.rule.forward(*this, step);
      continue;
    }
    for (int text = 0; text < texts_; ++text)
      append(step.output(), text, run_kernel(step, [&](TensorId id) { return view(id, text); }));
  }
}

std::pair<float*, kernels::Accumulate> Tape::gradient_to_write(TensorId id) {
  Value& value = values_[values_[id].owner];
  if (value.parameter != nullptr) return {value.parameter->gradient.data(), kernels::Accumulate::Yes};
  if (value.gradient) return {value.gradient->floats(), kernels::Accumulate::Yes};
  value.gradient.emplace();
  if (!spare_gradients_.empty()) {  // the latest, which is still in the cache
    value.gradient = std::move(spare_gradients_.back());
    spare_gradients_.pop_back();
  }
  return {value.gradient->reserve(count(id)), kernels::Accumulate::No};
}

float* Tape::gradient(TensorId id, int text) {
  const auto [all, accumulates] = gradient_to_write(id);
  if (accumulates == kernels::Accumulate::No) std::fill_n(all, count(id), 0.0F);
  return is_shared(id) ? all : all + values_[id].starts[text] / sizeof(float);
}

void Tape::release_gradient(TensorId id) {
  std::optional<Scratch>& gradient = values_[id].gradient;
  if (gradient) spare_gradients_.push_back(std::move(*gradient));
  gradient.reset();
}

void Tape::backward() {
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    if (values_[step->output()].gradient && step->rule.backward != nullptr) step->rule.backward(*this, *step);
    release_gradient(step->output());
  }
}

uint64_t Tape::activation_bytes() const {
  uint64_t bytes = 0;
  for (const TapeStep& step : steps_) bytes += step.saved.bytes() + values_[step.output()].storage.bytes();
  return bytes;
}

}  // namespace textlite::tune
